"""Drop `f2gpu::` from the prelude's names wherever no name of the user's could be meant."""

import re
from collections.abc import Collection

_TEXT_OR_NAME = re.compile(r'^// .*|"(?:\\.|[^"\\])*"|(?<![\w:])f2gpu::(\w+)', re.MULTILINE)


class Qualifiers:
    def __init__(self, taken: Collection[str]) -> None:
        self._taken = taken
        self._dropped: set[str] = set()

    def shorten(self, text: str) -> str:
        return _TEXT_OR_NAME.sub(self._shortened, text)

    def _shortened(self, match: re.Match[str]) -> str:
        name = match[1]
        if name is None or name in self._taken:
            return match[0]
        self._dropped.add(name)
        return name

    @property
    def dropped(self) -> list[str]:
        """The names that now need a using-declaration."""
        return sorted(self._dropped)
