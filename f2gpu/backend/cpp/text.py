"""Pieces of C++ text: expressions that know their precedence, and lines that know their origin."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from f2gpu.ir.node import NOWHERE, Span


class Precedence(IntEnum):
    CONDITIONAL = 0
    OR = 1
    AND = 2
    EQUALITY = 3
    ORDER = 4
    SUM = 5
    PRODUCT = 6
    PREFIX = 7
    PRIMARY = 8


class Code(NamedTuple):
    text: str
    precedence: int = Precedence.PRIMARY

    def __str__(self) -> str:
        return self.text

    def within(self, precedence: int) -> str:
        return self.text if self.precedence >= precedence else f"({self.text})"

    def dot(self, member: str) -> "Code":
        return Code(f"{self.within(Precedence.PRIMARY)}.{member}")


def listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def call(function: str, *arguments: object) -> Code:
    return Code(f"{function}({listed(arguments)})")


def braced(type_: str, items: Iterable[object]) -> Code:
    return Code(f"{type_}{{{listed(items)}}}")


def quoted(data: str | bytes) -> str:
    """A string literal. Text holds Latin-1 bytes, as a Fortran constant does."""
    raw = data.encode("latin-1", "replace") if isinstance(data, str) else data
    escaped = (
        chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\?' else f"\\{byte:03o}"
        for byte in raw
    )
    return f'"{"".join(escaped)}"'


def file_bytes(span: Span) -> bytes:
    return span.file.encode("utf-8", "surrogateescape")


def origin_comment(span: Span) -> str:
    """The Fortran line, in a form that can neither end the comment nor continue it."""
    text = f"{span}  {' '.join(span.text.split())[:160]}"
    safe = "".join(letter if " " <= letter <= "~" else "_" for letter in text)
    return "// " + safe.replace("??/", "?/").rstrip("\\ ")


class Line(NamedTuple):
    text: str
    span: Span = NOWHERE


def indented(lines: Iterable[Line]) -> list[Line]:
    return [Line(f"  {line.text}", line.span) for line in lines]


def enclosed(head: str, body: Iterable[Line], end: str = "}") -> list[Line]:
    return [Line(f"{head} {{".lstrip()), *indented(body), Line(end)]


def located(lines: Iterable[Line], span: Span) -> list[Line]:
    """Give a position to a statement's own lines, which are those that are not indented."""
    return [old if old.span.line or old.text[0] == " " else Line(old.text, span) for old in lines]


def with_line_markers(lines: Iterable[Line]) -> str:
    """Join lines, adding `#line` wherever the compiler's own count would be wrong."""
    output = []
    file, number, after_pragma = None, 0, False
    for text, span in lines:
        does_nothing = not text.strip(" {};") or text.strip() == "} else {"
        if span.line > 0 and not (does_nothing or after_pragma):
            if span.file != file:
                output.append(f"#line {span.line} {quoted(file_bytes(span))}")
            elif span.line != number:
                output.append(f"#line {span.line}")
            file, number = span.file, span.line
        output.append(text)
        number += 1
        after_pragma = text.lstrip().startswith("#pragma")
    return "\n".join(output)
