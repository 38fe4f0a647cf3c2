"""Integer expressions as sums of products, so that subscripts can be compared."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from f2gpu.ir import build
from f2gpu.ir.expressions import Binary, Convert, Expr, Intrinsic, Op, Ref, Unary, UnaryOp
from f2gpu.ir.traverse import variables_in
from f2gpu.ir.types import INT64, Category, has_category
from f2gpu.ir.variables import Var

Product = frozenset[tuple[Expr, int]]  # atoms and their powers
_ONE: Product = frozenset()
_MOST_TERMS = 64


@dataclass(frozen=True, slots=True)
class Polynomial:
    """An atom is any expression that is not a sum or a product."""

    terms: frozenset[tuple[Product, int]] = frozenset()

    @staticmethod
    def collect(terms: Iterable[tuple[Product, int]]) -> Polynomial:
        total: dict[Product, int] = {}
        for product, factor in terms:
            total[product] = total.get(product, 0) + factor
        return Polynomial(frozenset(term for term in total.items() if term[1]))

    @staticmethod
    def number(value: int) -> Polynomial:
        return Polynomial(frozenset([(_ONE, value)] if value else ()))

    @staticmethod
    def atom(expr: Expr) -> Polynomial:
        return Polynomial.collect([(frozenset({(expr, 1)}), 1)])

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial.collect([*self.terms, *_lift(other).terms])

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        negated = ((product, -factor) for product, factor in _lift(other).terms)
        return Polynomial.collect([*self.terms, *negated])

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial.collect(
            (frozenset((Counter(dict(left)) + Counter(dict(right))).items()), first * second)
            for left, first in self.terms
            for right, second in _lift(other).terms
        )

    @property
    def constant(self) -> int | None:
        if any(product for product, _ in self.terms):
            return None
        return sum(factor for _, factor in self.terms)

    def at_least(self, value: int) -> bool:
        return self.constant is not None and self.constant >= value

    @property
    def atoms(self) -> set[Expr]:
        return {atom for product, _ in self.terms for atom, _ in product}

    @property
    def variables(self) -> set[Var]:
        return {var for atom in self.atoms for var in variables_in(atom)}

    def split(self, var: Var) -> tuple[Polynomial, Polynomial] | None:
        """The coefficient of `var` and the rest, if the polynomial is linear in it."""
        power = (Ref(var), 1)
        coefficient = Polynomial.collect(
            (product - {power}, factor) for product, factor in self.terms if power in product
        )
        rest = Polynomial.collect(term for term in self.terms if power not in term[0])
        return None if var in coefficient.variables | rest.variables else (coefficient, rest)


def _lift(value: Polynomial | int) -> Polynomial:
    return Polynomial.number(value) if isinstance(value, int) else value


_ARITHMETIC: Mapping[Op, Callable[[Polynomial, Polynomial], Polynomial]] = {
    Op.ADD: Polynomial.__add__,
    Op.SUB: Polynomial.__sub__,
    Op.MUL: Polynomial.__mul__,
}


def polynomial(expr: Expr) -> Polynomial:
    value = build.integer_value(expr)
    if value is not None:
        return Polynomial.number(value)
    match expr:
        case Binary(op, left, right) if op in _ARITHMETIC:
            result = _ARITHMETIC[op](polynomial(left), polynomial(right))
            if len(result.terms) <= _MOST_TERMS:
                return result
        case Unary(op, operand):
            return polynomial(operand) * (-1 if op is UnaryOp.NEGATE else 1)
        case Convert(operand) if has_category(operand.type, Category.INTEGER):
            return polynomial(operand)
        case Intrinsic("size" | "lbound" | "ubound" as name, (Ref() as array, dim)):
            number = build.integer_value(dim)
            if number is not None:
                return _bound(name, array, number - 1)
    return Polynomial.atom(expr)


def _bound(name: str, array: Ref, dimension: int) -> Polynomial:
    if name == "ubound":
        return _bound("lbound", array, dimension) + _bound("size", array, dimension) - 1
    dim = array.var.dims[dimension]
    known = dim.extent if name == "size" else dim.lower
    if known is not None:
        return Polynomial.number(known)
    return Polynomial.atom(Intrinsic(name, (array, build.integer(dimension + 1)), INT64))
