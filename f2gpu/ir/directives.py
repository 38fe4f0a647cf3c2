"""What data directives ask of the host. Operands stay Fortran text, for the user's compiler."""

from enum import StrEnum

from f2gpu.ir.node import Span, node


class Motion(StrEnum):
    COPY = "copy"
    COPYIN = "copyin"
    COPYOUT = "copyout"
    CREATE = "create"
    PRESENT = "present"


@node
class DataItem:
    motion: Motion
    text: str


@node
class DataDirective:
    span: Span
    items: tuple[DataItem, ...] = ()
    condition: str | None = None
