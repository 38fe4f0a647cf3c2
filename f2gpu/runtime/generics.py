"""Choosing among the specific procedures of a generic name."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from f2gpu.runtime.elements import Derived, Element, Logical, int4
from f2gpu.runtime.variables import Record, array_of


class Dummy(NamedTuple):
    name: str
    element: Element
    rank: int
    optional: bool = False


class Specific(NamedTuple):
    entry: Callable[..., Any]
    dummies: Sequence[Dummy]


def _distance(value: Any, dummy: Dummy) -> int | None:
    """0 for the dummy's own type, more the more it has to be converted, and None for no match."""
    element = dummy.element
    if isinstance(value, Record):
        return 0 if (array_of(value).element, array_of(value).rank) == dummy[1:3] else None
    if isinstance(value, Mapping):
        return 0 if isinstance(element, Derived) and set(value) <= set(element.members) else None
    if interface := getattr(value, "__cuda_array_interface__", None):
        dtype, rank = np.dtype(interface["typestr"]), len(interface["shape"])
    else:
        typed = value if isinstance(getattr(value, "dtype", None), np.dtype) else np.asarray(value)
        dtype, rank = int4.dtype if type(value) is int else typed.dtype, typed.ndim
    if rank != dummy.rank or dtype.kind not in element.kinds or dtype.names != element.dtype.names:
        return None
    same_size = dtype.itemsize == element.size or isinstance(element, Logical)
    return 2 * element.kinds.index(dtype.kind) + (not same_size)


def _total_distance(
    specific: Specific, values: Sequence[Any], named: Mapping[str, Any]
) -> int | None:
    dummies = {dummy.name: dummy for dummy in specific.dummies}
    if len(values) > len(dummies) or not set(named) <= set(dummies):
        return None
    given = {**dict(zip(dummies, values, strict=False)), **named}
    distances = [
        (0 if dummy.optional else None)
        if given.get(name) is None
        else _distance(given[name], dummy)
        for name, dummy in dummies.items()
    ]
    return None if None in distances else sum(filter(None, distances))


def generic(name: str, *specifics: Specific) -> Callable[..., Any]:
    def dispatch(*values: Any, **named: Any) -> Any:
        ranked = [
            (distance, position)
            for position, specific in enumerate(specifics)
            if (distance := _total_distance(specific, values, named)) is not None
        ]
        if not ranked:
            raise TypeError(f"no specific procedure of '{name}' takes these arguments")
        return specifics[min(ranked)[1]].entry(*values, **named)

    dispatch.__name__ = dispatch.__qualname__ = name
    dispatch.__doc__ = "\n".join(["One of:", *(item.entry.__doc__ or "" for item in specifics)])
    return dispatch
