"""A bar for each row that has a goal, with a tick at the goal."""

from pathlib import Path

from benchmarks.harness import Row


def draw_chart(rows: list[Row], hardware: str, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    shown = [row for row in rows if row.goal is not None] or rows
    if not shown:
        return
    comparisons = {row.against for row in shown}
    labels = [row.name if len(comparisons) == 1 else f"{row.name} / {row.against}" for row in shown]
    figure = Figure(figsize=(8, 1.3 + 0.3 * len(shown)), layout="constrained")
    axes = figure.subplots()
    places = range(len(shown))
    colours = ["#3b75af" if row.holds else "#c8553d" for row in shown]
    axes.barh(places, [row.ratio for row in shown], color=colours, height=0.65)
    for place, row in enumerate(shown):
        axes.text(max(row.ratio, row.goal or 0), place, f"  {row.ratio:.2f}", va="center")
        if row.goal is not None:
            axes.vlines(row.goal, place - 0.42, place + 0.42, color="black")
    axes.set_yticks(places, labels)
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.spines[["top", "right"]].set_visible(False)
    measure = "cost" if all(row.is_cost for row in shown) else "speed"
    against = f" to {comparisons.pop()}" if len(comparisons) == 1 else ""
    axes.set_xlabel(f"f2gpu's {measure} relative{against}\n(a tick marks the goal)")
    axes.set_title(hardware, fontsize=9, loc="left")
    with matplotlib.rc_context({"svg.hashsalt": "f2gpu", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})
