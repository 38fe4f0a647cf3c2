"""What a caller can ask of the pipeline."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class PassOptions:
    strict: bool = False  # a region that stays on the host is an error
    disabled: frozenset[str] = frozenset()  # see `pipeline.OPTIONAL`
    dump: Callable[[str, str], None] | None = None  # gets each pass's name and the IR after it
    knows_array_sizes: bool = False  # the host knows how large an assumed-size array is
