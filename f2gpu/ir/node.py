"""The base of every IR node, and source positions."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

_T = TypeVar("_T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def node(cls: type[_T]) -> type[_T]:
    """Make a frozen dataclass that compares by value."""
    return dataclass(frozen=True, slots=True)(cls)


class Node:
    """A part of a tree. `traverse` visits the fields that hold nodes or tuples of nodes."""

    __slots__ = ()


@node
class Span:
    """A place in the user's own file, whatever was preprocessed or included on the way."""

    file: str
    line: int
    column: int = 1
    text: str = ""  # the statement that starts here, continuation lines joined

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


NOWHERE = Span("", 0)
