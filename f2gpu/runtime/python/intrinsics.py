"""Fortran's scalar operators and common intrinsics, where Python's own differ."""

import builtins
import cmath
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from f2gpu.runtime.python.elements import single
from f2gpu.runtime.python.errors import FortranError

__all__ = ["single"]

abs = builtins.abs
len = builtins.len
real = float
cmplx = complex
isnan = math.isnan


def _quietly(function: Callable[..., Any], *arguments: Any) -> Any:
    """IEEE's infinity or NaN, where Python would raise."""
    with np.errstate(all="ignore"):
        return function(*arguments).item()


def _elementary(name: str, numpy_name: str = "") -> Callable[..., Any]:
    def function(*arguments: Any) -> Any:
        try:
            return getattr(cmath if isinstance(arguments[0], complex) else math, name)(*arguments)
        except (ValueError, OverflowError):
            return _quietly(getattr(np, numpy_name or name), *arguments)

    return function


sqrt, exp, log, log10, hypot, erf, erfc = map(
    _elementary, ("sqrt", "exp", "log", "log10", "hypot", "erf", "erfc")
)
sin, cos, tan, sinh, cosh, tanh = map(_elementary, ("sin", "cos", "tan", "sinh", "cosh", "tanh"))
asin, acos = _elementary("asin", "arcsin"), _elementary("acos", "arccos")
atan2 = math.atan2
_fmod = _elementary("fmod")
_atan = _elementary("atan", "arctan")


def atan(y: Any, x: float | None = None) -> Any:
    return _atan(y) if x is None else atan2(y, x)


def loop(first: int, last: int, step: int = 1) -> range:
    if not step:
        raise FortranError("a DO loop has a step of zero")
    return range(first, last + (1 if step > 0 else -1), step)


def after(trips: range) -> int:
    """The index once a loop has run out."""
    return trips.start + len(trips) * trips.step


def quotient(a: int, b: int) -> int:
    if not b:
        raise FortranError("integer division by zero")
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def divide(a: Any, b: Any) -> Any:
    return a / b if b else _quietly(np.divide, a, b)


def power(base: Any, exponent: Any) -> Any:
    if isinstance(base, int):
        if exponent < 0:
            return quotient(1, base) ** -exponent
        return pow(base, exponent, 1 << 64)  # the caller wraps it to its kind
    try:
        return base**exponent if isinstance(base, complex) else math.pow(base, exponent)
    except (ArithmeticError, ValueError):
        return _quietly(np.power, base, exponent)


def mod(a: Any, p: Any) -> Any:
    return a - quotient(a, p) * p if isinstance(a, int) else _fmod(a, p)


def modulo(a: Any, p: Any) -> Any:
    return a % p if p else mod(a, p)


def max(*values: Any) -> Any:
    """Like the kernels, this and `min` pass over a NaN."""
    found = builtins.max(values)
    return found if found == found or len(values) == 1 else max(*values[1:])


def min(*values: Any) -> Any:
    found = builtins.min(values)
    return found if found == found or len(values) == 1 else min(*values[1:])


def sign(a: Any, b: Any) -> Any:
    if isinstance(a, int):
        return abs(a) if b >= 0 else -abs(a)
    return math.copysign(a, b)


def integer(value: Any) -> int:
    """Towards zero. A value that has no integer gives the least one, as the hardware does."""
    return int(value.real) if math.isfinite(value.real) else -(2**63)


def floor(value: float) -> int:
    return integer(value // 1)


def ceiling(value: float) -> int:
    return integer(-(-value // 1))


def nint(value: float) -> int:
    whole = integer(value)
    return whole + int(math.copysign(1, value)) if abs(value - whole) >= 0.5 else whole


def aimag(value: complex) -> float:
    return value.imag


def conjg(value: complex) -> complex:
    return value.conjugate()


def merge(when_true: Any, when_false: Any, mask: bool) -> Any:
    return when_true if mask else when_false


def compare_text(first: str, second: str) -> int:
    """The shorter is padded with blanks."""
    first, second = first.ljust(len(second)), second.ljust(len(first))
    return (first > second) - (first < second)


def substring(text: str, first: int, last: int) -> str:
    return text[first - 1 : last] if first <= last else ""


def trim(text: str) -> str:
    return text.rstrip(" ")


def len_trim(text: str) -> int:
    return len(trim(text))


def adjustl(text: str) -> str:
    return text.lstrip(" ").ljust(len(text))


def repeat(text: str, copies: int) -> str:
    return text * copies


def index(text: str, part: str, back: bool = False) -> int:
    return (text.rfind(part) if back else text.find(part)) + 1


achar = char = chr
iachar = ichar = ord
