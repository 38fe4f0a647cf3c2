"""The base of every IR node, and source positions."""

from dataclasses import dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

_T = TypeVar("_T")


def _show(item: Any) -> str:
    """One for all classes, since compiling a method for each slows every start."""
    parts = (f"{part.name}={getattr(item, part.name)!r}" for part in fields(item))
    return f"{type(item).__name__}({', '.join(parts)})"


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def node(cls: type[_T]) -> type[_T]:
    """Make an immutable dataclass that compares by value.

    mypy alone enforces that it is frozen: Python's own check triples the cost of making one.
    """
    cls.__repr__ = _show  # type: ignore[method-assign]
    return dataclass(slots=True, unsafe_hash=True, repr=False)(cls)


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
