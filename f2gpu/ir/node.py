"""The base of every IR node, and source positions."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

_T = TypeVar("_T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def node(cls: type[_T]) -> type[_T]:
    """Make an immutable dataclass that compares by value.

    mypy alone enforces that it is frozen: Python's own check triples the cost of making one.
    """
    return dataclass(slots=True, unsafe_hash=True)(cls)


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def unique(cls: type[_T]) -> type[_T]:
    """Like `node`, for objects that compare by identity."""
    return dataclass(slots=True, eq=False)(cls)


class Node:
    """A part of a tree. `traverse` visits the fields that hold nodes or tuples of nodes."""

    __slots__ = ("_descendants",)
    _descendants: tuple["Node", ...]  # of a statement, which `traverse.walk` works out once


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
