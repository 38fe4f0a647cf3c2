"""Random expressions. Each carries a bound on its magnitude, so that none overflows.

Without fused multiply-add every value is the same to the bit on any machine: results that a
library may round differently are rounded again, far more coarsely.
"""

import math
import re
from dataclasses import dataclass, replace
from enum import IntEnum

from tests.generator.model import (
    COMPLEX8,
    INT1,
    INT4,
    INT8,
    LOGICAL4,
    REAL8,
    TYPES,
    Scope,
    Type,
    Unit,
    offset,
)


class Binding(IntEnum):
    EQUIVALENCE, OR, AND, NOT, COMPARISON, SUM, PRODUCT, POWER, PRIMARY = range(9)


BINDINGS = {
    **dict.fromkeys((".eqv.", ".neqv."), Binding.EQUIVALENCE),
    **dict.fromkeys(("<", "<=", ">", ">=", "==", "/="), Binding.COMPARISON),
    **dict.fromkeys("+-", Binding.SUM),
    **dict.fromkeys("*/", Binding.PRODUCT),
    **{".or.": Binding.OR, ".and.": Binding.AND},
}


@dataclass(frozen=True)
class Value:
    text: str
    type: Type
    bound: float = 1
    binding: Binding = Binding.PRIMARY
    is_array: bool = False

    def __str__(self):
        return self.text

    @property
    def is_constant(self):
        return not re.search(r"\b([a-z]\d+|y|table)\b", self.text)

    def at(self, binding):
        """The text, in parentheses only if it needs them."""
        return self.text if self.binding >= binding else f"({self.text})"


def made_of(text, type_, bound, *parts, binding=Binding.PRIMARY):
    return Value(text, type_, bound, binding, any(part.is_array for part in parts))


def binary(left, operator, right, type_, bound=1):
    binding = BINDINGS[operator]
    text = f"{left.at(binding)} {operator} {right.at(binding + 1)}"
    return made_of(text, type_, bound, left, right, binding=binding)


def call(name, type_, bound, *arguments):
    return made_of(f"{name}({', '.join(map(str, arguments))})", type_, bound, *arguments)


def literal(number, type_):
    text = repr(float(number) if type_.category == "real" else number)
    text += "" if type_.kind == 4 else f"_{type_.kind}"
    return Value(text, type_, abs(number), Binding.SUM if number < 0 else Binding.PRIMARY)


def convert(value, type_):
    if value.type == type_:
        return value
    if type_.category == "integer":
        value = within(value, type_.limit // 2)
    name = {"integer": "int", "complex": "cmplx"}.get(type_.category, type_.category)
    return made_of(f"{name}({value}, kind={type_.kind})", type_, value.bound, value)


def within(value, bound):
    """The value, wrapped if it might exceed a bound."""
    if value.bound <= bound:
        return value
    if value.type.category == "complex":
        part = Type("real", value.type.kind)
        real = within(call("real", part, value.bound, value), bound // 2)
        return made_of(f"cmplx({real}, 0.5, {part.kind})", value.type, bound, value)
    return call("mod", value.type, bound, value, literal(max(2, int(bound) - 3), value.type))


def coarsened(value):
    """An inexact result, rounded to sixteenths. The shift keeps simple fractions off the ties."""
    text = f"anint(16 * {value.at(Binding.POWER)} + 0.3183) / 16"
    return made_of(text, value.type, value.bound + 1, value, binding=Binding.PRODUCT)


@dataclass(frozen=True)
class Expressions:
    unit: Unit
    scope: Scope
    shape: tuple[int, ...] = ()  # if not empty, arrays of this shape may appear

    def of(self, type_, depth=2):
        if depth <= 0 or self.unit.chance(0.15):
            return self.leaf(type_)
        makers = {
            "integer": (*[self.arithmetic] * 3, self.integer_function, self.bits, self.rounding),
            "real": (*[self.arithmetic] * 3, self.real_function, self.real_function, self.library),
            "complex": (self.arithmetic, self.arithmetic, self.complex_function),
            "logical": (*[self.comparison] * 3, self.connective, self.connective),
        }[type_.category]
        general = [self.choice, self.user_call, self.summary]
        general += [self.rearrangement] * 2 * (0 < math.prod(self.shape) < 100 and bool(self.shape))
        maker = self.unit.pick((*makers, *makers, *general))
        return maker(type_, depth - 1)

    def storable(self, type_, depth=2):
        """A value that may be assigned to the type, and need not be of it."""
        mixed = type_.category != "logical" and self.unit.chance(0.2)
        source = self.some_type("integer", "real") if mixed else type_
        return within(self.of(source, depth), type_.stored_limit)

    def condition(self):
        return self.of(LOGICAL4, 2)

    def some_type(self, *categories):
        return self.unit.pick(type_ for type_ in TYPES if type_.category in categories)

    def leaf(self, type_):
        indices = self.scope.indices
        if type_.category in ("integer", "real") and indices and self.unit.chance(0.25):
            index = self.unit.pick(indices)
            bound = max(abs(index.range.lower), abs(index.range.upper))
            return convert(Value(index.name, INT4, bound), type_)
        is_logical = type_.category == "logical"
        places = [p for p in self.scope.readable if (p.type.category == "logical") == is_logical]
        exact = [place for place in places if place.type == type_]
        if not places or self.unit.chance(0.15):
            return self.constant(type_)
        place = self.unit.pick(exact if exact and self.unit.chance(0.7) else places)
        section = self.section(place) if self.shape else None
        text = section or self.element(place)
        return convert(
            Value(text, place.type, place.type.stored_limit, is_array=bool(section)), type_
        )

    def constant(self, type_):
        number = self.unit.random.randint(-9, 20)
        match type_.category:
            case "integer":
                return literal(number, type_)
            case "real":
                return literal(number / self.unit.pick((1, 4, 10)), type_)
            case "complex":
                return Value(f"({number}.25_{type_.kind}, -1.1_{type_.kind})", type_, 22)
        return Value(f".{self.unit.pick(('true', 'false'))}._{type_.kind}", type_)

    def subscript(self, dim):
        fitting = [index for index in self.scope.indices if index.range.extent <= dim.extent]
        if fitting and self.unit.chance(0.8):
            return self.affine(self.unit.pick(fitting), dim)
        if self.unit.chance(0.6):
            return str(self.unit.random.randint(dim.lower, dim.upper))
        value = replace(self, shape=()).leaf(INT4)
        return offset(f"modulo({value}, {dim.extent})", dim.lower)

    def affine(self, index, dim):
        """A subscript in range that differs for each value of the index."""
        shifts = (dim.lower - index.range.lower, dim.upper - index.range.upper)
        if self.unit.chance(0.15):
            return f"{dim.lower + index.range.upper} - {index.name}"
        if shifts[0] <= 0 <= shifts[1] and self.unit.chance(0.6):
            return index.name
        return offset(index.name, self.unit.random.randint(*shifts))

    def element(self, place):
        return str(place.bind([self.subscript(dim) for dim in place.free]))

    def triplet(self, dim, extent):
        if extent == dim.extent and self.unit.chance(0.7):
            return ":"
        step = self.unit.pick(s for s in (1, 1, 1, 2, 3) if (extent - 1) * s < dim.extent)
        reach = (extent - 1) * step
        first = self.unit.random.randint(dim.lower, dim.upper - max(reach, 0))
        if self.unit.chance(0.2):
            return f"{first + reach}:{first}:{-step}"
        return f"{first}:{first + reach}" + (f":{step}" if step > 1 else "")

    def section(self, place):
        """A part of the place with this shape, if it has one."""
        if len(place.free) == len(place.dims) and self.shape == tuple(d.extent for d in place.free):
            return place.name + place.component if self.unit.chance(0.7) else str(place)
        wanted, subscripts = list(self.shape), []
        for dim in place.free:
            fits = wanted and wanted[0] <= dim.extent
            subscripts.append(self.triplet(dim, wanted.pop(0)) if fits else self.subscript(dim))
        return None if wanted else str(place.bind(subscripts))

    def operand_type(self, type_):
        """A type that an operation with `type_` promotes to it."""
        order = ("integer", "real", "complex")
        return self.unit.pick(
            other
            for other in (*TYPES, *[type_] * 10)
            if other.category in order[: order.index(type_.category) + 1]
            and (other.kind <= type_.kind or other.category == "integer" != type_.category)
        )

    def arithmetic(self, type_, depth):
        operands = [self.of(type_, depth), self.of(self.operand_type(type_), depth)]
        left, right = self.unit.random.sample(operands, 2)
        operator = self.unit.pick("++--**/" if type_.category != "complex" else "+-*")
        if operator == "/":
            return binary(left, "/", self.nonzero(right), type_, left.bound)
        if operator == "*":
            left, right = (within(side, int(type_.limit**0.5)) for side in (left, right))
            return binary(left, "*", right, type_, left.bound * right.bound)
        left, right = (within(side, type_.limit // 2) for side in (left, right))
        return binary(left, operator, right, type_, left.bound + right.bound)

    def nonzero(self, value):
        """At least 1 in magnitude."""
        if self.unit.chance(0.4):
            return literal(self.unit.pick((2, 3, 7, 8, -2, -5)), value.type)
        value = within(value, 50)
        sign = self.unit.pick("+-")
        text = f"{sign.strip('+')}abs({value}) {sign} {literal(1, value.type)}"
        return made_of(text, value.type, 51, value, binding=Binding.SUM)

    def shared_function(self, name, type_, depth):
        first, second = (within(self.of(type_, depth), type_.limit // 2) for _ in range(2))
        bound = max(first.bound, second.bound)
        match name:
            case "abs":
                return call("abs", type_, bound, first)
            case "negate":
                text = f"-{first.at(Binding.PRODUCT)}"
                return made_of(text, type_, bound, first, binding=Binding.SUM)
            case "max" | "min":
                third = self.constant(type_)
                more = [third] * self.unit.chance(0.3)
                return call(name, type_, max(bound, third.bound), first, second, *more)
            case "mod" | "modulo":
                return call(name, type_, 51, first, self.nonzero(second))
            case "sign":  # adding zero turns a negative zero, whose sign may be lost, positive
                return call(
                    name, type_, bound, first, binary(second, "+", literal(0, type_), type_)
                )
            case "dim":
                return call(name, type_, 2 * bound, first, second)
        base = within(first, 10 if type_.kind == 1 else 150)
        two = literal(2, type_ if type_.category == "integer" else INT4)
        text = f"{base.at(Binding.PRIMARY)}**{two}"
        return made_of(text, type_, base.bound**2, base, binding=Binding.POWER)

    SHARED = ("abs", "negate", "max", "min", "mod", "modulo", "sign", "dim", "square")

    def integer_function(self, type_, depth):
        if type_.kind < 4 or self.unit.chance(0.85):
            return self.shared_function(self.unit.pick(self.SHARED), type_, depth)
        base = within(self.of(type_, depth), 9)
        exponent = call("modulo", INT4, 4, self.of(INT4, 0), literal(5, INT4))
        text = f"{base.at(Binding.PRIMARY)}**{exponent}"
        return made_of(text, type_, 9**4, base, exponent, binding=Binding.POWER)

    def bits(self, type_, depth):
        first, second = (within(self.of(type_, depth), type_.limit // 4) for _ in range(2))
        bound, width = 2 * max(first.bound, second.bound, 1), 8 * type_.kind
        shift = call("modulo", INT4, width, self.of(INT4, 0), literal(width, INT4))
        name = self.unit.pick(("logic", "logic", "count", "shift", "set", "not", "ibits"))
        match name:
            case "logic":
                return call(self.unit.pick(("iand", "ior", "ieor")), type_, bound, first, second)
            case "count":
                name = self.unit.pick(("popcnt", "poppar", "leadz", "trailz"))
                return convert(call(name, INT4, 64, first), type_)
            case "not":
                return call("not", type_, bound, first)
            case "ibits":
                return call(name, type_, 16, first, literal(width - 6, INT4), literal(4, INT4))
        shifts = ("ishft", "ishftc", "shiftl", "shiftr", "shifta")
        name = self.unit.pick(shifts if name == "shift" else ("ibset", "ibclr"))
        if name.startswith("ishft"):
            shift = binary(shift, "-", literal(width // 2, INT4), INT4)
        anything = call(name, type_, type_.limit, first, shift)
        return within(anything, type_.stored_limit)

    def rounding(self, type_, depth):
        value = within(self.of(self.some_type("real"), depth), min(type_.limit // 2, 10**6))
        name = self.unit.pick(("int", "nint", "floor", "ceiling"))
        return call(name, type_, value.bound + 1, value, literal(type_.kind, INT4))

    def real_function(self, type_, depth):
        name = self.unit.pick((*self.SHARED, "aint", "anint", "sqrt", "aimag", "convert"))
        if name in self.SHARED:
            return self.shared_function(name, type_, depth)
        if name == "convert":
            return convert(self.of(self.some_type("integer", "real", "complex"), depth), type_)
        value = self.of(Type("complex", type_.kind) if name == "aimag" else type_, depth)
        value = call("abs", type_, value.bound, value) if name == "sqrt" else value
        return call(name, type_, value.bound + 1, value)

    def library(self, type_, depth):
        value = within(self.of(type_, depth), 8)
        name = self.unit.pick(("sin", "cos", "tanh", "atan", "erf", "exp", "log", "**", "hypot"))
        if name not in ("exp", "log", "**", "hypot"):
            return coarsened(call(name, type_, 2, value))
        value = convert(value, REAL8)
        positive = binary(call("abs", REAL8, 8, value), "+", literal(0.5, REAL8), REAL8)
        power = f"({positive})**{self.unit.pick(('3', '(-2)', '1.5_8', '0.25'))}"
        result = {
            "exp": call("exp", REAL8, 3000, value),
            "log": call("log", REAL8, 3, positive),
            "hypot": call("hypot", REAL8, 12, value, literal(3, REAL8)),
            "**": made_of(power, REAL8, 700, value, binding=Binding.POWER),
        }[name]
        return convert(coarsened(result), type_)

    def complex_function(self, type_, depth):
        value, part = self.of(type_, depth), Type("real", type_.kind)
        name = self.unit.pick(("conjg", "cmplx", "divide"))
        if name == "conjg":
            return call(name, type_, value.bound, value)
        real, imaginary = self.of(part, depth), self.of(part, depth)
        if name == "divide":
            numerator = convert(within(value, 1000), COMPLEX8)
            quotient = binary(numerator, "/", Value("(1.5_8, -2.0_8)", COMPLEX8), COMPLEX8, 1000)
            real = coarsened(call(self.unit.pick(("abs", "real", "aimag")), REAL8, 1000, quotient))
        bound = real.bound + imaginary.bound
        return call("cmplx", type_, bound, real, imaginary, literal(type_.kind, INT4))

    def comparison(self, type_, depth):
        left, right = (self.of(self.some_type("integer", "real"), depth) for _ in range(2))
        if left.type.category == "integer" and self.unit.chance(0.2):
            bit = literal(self.unit.random.randrange(4), INT4)
            return convert(call("btest", LOGICAL4, 1, left, bit), type_)
        operator = self.unit.pick(("<", "<", "<=", ">", ">", ">=", "==", "/="))
        return convert(binary(left, operator, right, LOGICAL4), type_)

    def connective(self, type_, depth):
        left = self.of(type_, depth + self.unit.chance(0.5))
        if self.unit.chance(0.2):
            text = f".not. {left.at(Binding.COMPARISON)}"
            return made_of(text, type_, 1, left, binding=Binding.NOT)
        operator = self.unit.pick((".and.", ".or.", ".eqv.", ".neqv."))
        return binary(left, operator, self.of(type_, depth), type_)

    def choice(self, type_, depth):
        yes, no = self.of(type_, depth), self.of(type_, depth)
        mask = self.of(LOGICAL4, 1)
        if mask.is_constant and yes.is_array != no.is_array:
            return yes  # gfortran 12 would give the result the chosen side's rank
        return call("merge", type_, max(yes.bound, no.bound), yes, no, mask)

    def arguments(self, types, depth):
        return [within(self.of(type_, depth), type_.stored_limit) for type_ in types]

    def user_call(self, type_, depth):
        if not self.scope.functions or type_.category == "logical":
            return self.leaf(type_)
        function = self.unit.pick(self.scope.functions)
        arguments = self.arguments(function.arguments, depth)
        result = function.result
        return convert(call(function.name, result, result.stored_limit, *arguments), type_)

    def array(self, type_, extent, depth):
        """An expression of rank 1."""
        value = replace(self, shape=(extent,)).of(type_, depth)
        if value.is_array:
            return value
        items = [value, *(replace(self, shape=()).leaf(type_) for _ in range(extent - 1))]
        bound = max(item.bound for item in items)
        return Value(f"[{', '.join(map(str, items))}]", type_, bound, is_array=True)

    def shaped(self, type_, shape):
        """A section with a shape, if any array has one."""
        values = (replace(self, shape=shape).leaf(type_) for _ in range(4))
        return next((value for value in values if value.is_array), None)

    def rearrangement(self, type_, _depth):
        """A transformational function whose result has this shape."""
        first, *rest = self.shape
        shift, inner = replace(self, shape=()).leaf(INT1), self.unit.random.randint(1, 3)
        forms = [
            (f"cshift({{}}, mod({shift}, 5_1), {len(self.shape)})", self.shape),
            (f"eoshift({{}}, {inner - 2})", self.shape),
            (f"reshape({{}}, {list(self.shape)})", (math.prod(self.shape),)),
        ]
        forms += [("transpose({})", self.shape[::-1])] * (len(rest) == 1)
        forms += [(f"spread({{}}, 1, {first})", tuple(rest))] * bool(rest)
        if type_.category == "integer" and type_.kind >= 4 and not rest:
            forms += [("sum({}, 2)", (first, inner)), ("maxval({}, dim=1)", (inner, first))]
            forms.append((f"matmul({{}}, {[2, -1, 1][:inner]})", (first, inner)))
        form, shape = self.unit.pick(forms)
        source = self.shaped(type_, shape)
        if not source:
            return self.leaf(type_)
        source = within(source, type_.stored_limit)
        growth = 4 if form.startswith(("sum", "matmul")) else 1
        return Value(form.format(source), type_, growth * source.bound, is_array=True)

    def summary(self, type_, depth):
        """A scalar made from an array. Sums are of integers, so that their order is free."""
        if type_.category == "complex":
            return self.leaf(type_)
        extent = self.unit.random.randint(1, 5)
        mask = self.array(LOGICAL4, extent, 1)
        if type_.category == "logical":
            return convert(Value(f"{self.unit.pick(('any', 'all'))}({mask})", LOGICAL4), type_)
        name = self.unit.pick(
            ("sum", "sum", "count", "dot_product", "maxval", "minval", "minloc", "maxloc")
        )
        if name == "count":
            return convert(Value(f"count({mask})", INT4, extent), type_)
        summed = name in ("sum", "dot_product")
        array = within(self.array(INT8 if summed else type_, extent, depth), 10**6)
        if name.endswith("loc"):
            return convert(Value(f"{name}({array}, 1)", INT4, extent), type_)
        if name == "dot_product":
            other = within(self.array(INT4, extent, 0), 1000)
            return convert(Value(f"{name}({array}, {other})", INT8, 10**9 * extent), type_)
        masked = f", mask={mask}" if summed and self.unit.chance(0.4) else ""
        bound = array.bound * (extent if summed else 1)
        return convert(Value(f"{name}({array}{masked})", array.type, bound), type_)
