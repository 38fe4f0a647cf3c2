"""The C++ headers that ship with the package."""

import re
from collections.abc import Iterable
from pathlib import Path

RUNTIME_DIR = Path(__file__).parent.parent / "runtime"
INCLUDE_DIR = RUNTIME_DIR / "include"

_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([\w./-]+)[">]', re.MULTILINE)


def included_headers(text: str, folder: Path = INCLUDE_DIR) -> dict[Path, str]:
    """The package's headers that a text in `folder` may include, at any depth, and their texts."""
    found: dict[Path, str] = {}
    pending = [(text, folder)]
    while pending:
        current, parent = pending.pop()
        for name in _INCLUDE.findall(current):
            path = _first_file([parent / name, INCLUDE_DIR / name])
            if path and path not in found:
                found[path] = path.read_text(encoding="utf-8")
                pending.append((found[path], path.parent))
    return found


def _first_file(paths: Iterable[Path]) -> Path | None:
    return next((path.resolve() for path in paths if path.is_file()), None)
