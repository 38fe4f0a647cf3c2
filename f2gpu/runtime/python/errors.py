"""What a translated procedure may raise."""


class FortranError(RuntimeError):
    """A procedure failed while it ran."""


class FortranStop(FortranError):
    """STOP or ERROR STOP. `status` is the exit status that a program would have had."""

    def __init__(self, message: str, status: int, is_error: bool) -> None:
        super().__init__(message)
        self.status = status
        self.is_error = is_error


class MissingData(FortranError):
    """A subscript is out of range, or a variable is not allocated."""


class NotTranslated(NotImplementedError):
    """The procedure or variable needs something that has no translation to Python."""
