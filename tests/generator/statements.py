"""Random statements that run in order."""

from dataclasses import dataclass, replace

from tests.generator.expressions import Binding, Expressions, within
from tests.generator.model import INT4, TYPES, Index, Place, Range, Scope, Unit, indented

MOST_TRIPS = 20_000


@dataclass(frozen=True)
class Statements:
    unit: Unit
    scope: Scope

    @property
    def values(self):
        return Expressions(self.unit, self.scope)

    def inside(self, **changes):
        return replace(self, scope=replace(self.scope, **changes))

    def body(self, depth, most=2):
        count = self.unit.random.randint(1, most)
        return [line for _ in range(count) for line in self.statement(depth)]

    def statement(self, depth):
        makers = [*[self.assignment] * 4, self.array_statement, self.call, self.jump]
        makers += [self.reduction] * 3 * bool(self.scope.reductions)
        if depth > 0:
            makers += [self.if_, self.if_, self.select, self.do, self.do, self.do, self.while_]
            makers += [self.block, self.associate, self.goto]
        return self.unit.pick(makers)(depth - 1) or self.assignment() or ["continue"]

    def assignment(self, _depth=0, place=None):
        if not self.scope.variables:
            return None
        place = place or self.unit.pick(self.scope.variables)
        return [f"{self.values.element(place)} = {self.values.storable(place.type)}"]

    def definition(self, place):
        """Sets all of a variable that is not yet in scope."""
        values = replace(self.values, shape=tuple(dim.extent for dim in place.free))
        return f"{place.name} = {values.storable(place.type, 1)}"

    def array_statement(self, _depth):
        arrays = [place for place in self.scope.variables if place.free]
        if not arrays:
            return None
        place = self.unit.pick(arrays)
        dims = place.free[: self.unit.pick((1, 1, 2, 3))]
        whole = self.unit.chance(0.4)
        shape = tuple(d.extent if whole else self.unit.random.randint(0, d.extent) for d in dims)
        values = replace(self.values, shape=shape)
        target = values.section(place)
        first, second = (f"{target} = {values.storable(place.type)}" for _ in range(2))
        mask = values.condition()
        if mask.is_array and self.unit.chance(0.5):
            rest = ["elsewhere", f"  {second}"] * self.unit.chance(0.5)
            return [f"where ({mask})", f"  {first}", *rest, "end where"]
        return self.forall(place) if self.unit.chance(0.2) else [first]

    def forall(self, place):
        dim, *others = place.free
        index = Index(self.unit.declare("k", INT4).name, dim)
        values = self.inside(indices=(*self.scope.indices, index)).values
        target = place.bind([index.name, *(str(other.upper) for other in others)])
        return [f"forall ({index.name} = {dim}) {target} = {values.storable(place.type)}"]

    def call(self, _depth):
        for procedure in self.scope.subroutines:
            targets = [place for place in self.scope.variables if place.type == procedure.result]
            if targets:
                target = self.values.element(self.unit.pick(targets))
                values = [f"({value})" for value in self.values.arguments(procedure.arguments, 1)]
                return [f"call {procedure.name}({', '.join([target, *values])})"]
        return None

    def jump(self, _depth):
        jumps = self.scope.jumps
        return [f"if ({self.values.condition()}) {self.unit.pick(jumps)}"] if jumps else None

    def reduction(self, _depth=0, chosen=None):
        chosen = chosen or self.unit.pick(self.scope.reductions)
        target, operator = self.values.element(chosen.place), chosen.operator
        term = within(self.values.of(chosen.place.type), 1000)
        if operator.isalpha():
            return [f"{target} = {operator}({target}, {term})"]
        if operator == "*":
            return [f"{target} = {target} * merge(1, -1, {self.values.condition()})"]
        # Small whole numbers add up exactly in any order.
        text = term.at(Binding.PRIMARY) if operator != "+" else f"int({within(term, 16)})"
        sides = (text, target) if self.unit.chance(0.2) else (target, text)
        return [f"{target} = {sides[0]} {operator} {sides[1]}"]

    def if_(self, depth):
        lines = [f"if ({self.values.condition()}) then", *indented(self.body(depth))]
        if self.unit.chance(0.2):
            lines += [f"else if ({self.values.condition()}) then", *indented(self.body(depth, 1))]
        if self.unit.chance(0.5):
            lines += ["else", *indented(self.body(depth, 1))]
        return [*lines, "end if"]

    def select(self, depth):
        lines = [f"select case (mod({self.values.of(INT4, 1)}, 7))"]
        for case in self.unit.random.sample(("(:-3)", "(0)", "(1, 3)", "(4:5)", "default"), 3):
            lines += [f"case {case}", *indented(self.body(depth, 1))]
        return [*lines, "end select"]

    def bounds(self, within_range):
        """Start, stop and step, some known only at run time. The range may be empty."""
        start, stop = str(within_range.lower), str(within_range.upper)
        if self.unit.chance(0.3):
            stop = f"{stop} - modulo({self.values.leaf(INT4)}, 3)"
        if self.unit.chance(0.1):
            start = f"{start} + modulo({self.values.leaf(INT4)}, 2)"
        step = self.unit.pick(["1"] * 8 + ["2", "3", f"1 + modulo({self.values.leaf(INT4)}, 3)"])
        if self.unit.chance(0.2):
            return [stop, start, f"-({step})"]
        return [start, stop] if step == "1" else [start, stop, step]

    def do(self, depth):
        dims = [dim for place in self.scope.variables for dim in place.free]
        dim = self.unit.pick([*dims, Range(1, 3)])
        if self.scope.trips * dim.extent > MOST_TRIPS:
            return None
        if dim.extent > 2 and self.unit.chance(0.5):
            dim = Range(dim.lower + 1, dim.upper - 1)
        name, label = self.unit.declare("k", INT4).name, self.unit.fresh("loop")
        inner = self.inside(
            indices=(*self.scope.indices, Index(name, dim)),
            jumps=(*self.scope.jumps, f"exit {label}", f"cycle {label}"),
            trips=self.scope.trips * dim.extent,
        )
        header = f"{label}: do {name} = {', '.join(self.bounds(dim))}"
        return [header, *indented(inner.body(depth)), f"end do {label}"]

    def while_(self, depth):
        count, label = self.unit.declare("w", INT4), self.unit.fresh("loop")
        inner = self.inside(
            constants=(*self.scope.constants, count),
            jumps=(*self.scope.jumps, f"exit {label}", f"cycle {label}"),
            trips=self.scope.trips * 3,
        )
        return [
            f"{count} = modulo({self.values.of(INT4, 1)}, 4)",
            f"{label}: do while ({count} > 0)",
            *indented([f"{count} = {count} - 1", *inner.body(depth)]),
            f"end do {label}",
        ]

    def small_dims(self):
        lower = self.unit.random.randint(-1, 1)
        return (Range(lower, lower + self.unit.random.randint(1, 4)),) * self.unit.chance(0.4)

    def block(self, depth):
        local = Place(self.unit.fresh("b"), self.unit.pick(TYPES), self.small_dims())
        inner = self.inside(variables=(*self.scope.variables, local))
        lines = [f"{local.type} :: {local}", self.definition(local), *inner.body(depth, 3)]
        return ["block", *indented(lines), "end block"]

    def associate(self, depth):
        if not self.scope.variables:
            return None
        place = self.unit.pick(self.scope.variables)
        alias = Place(self.unit.fresh("e"), place.type)
        # Hiding the array keeps compilers that assume no overlap with the alias right.
        others = tuple(other for other in self.scope.variables if other != place)
        inner = self.inside(variables=(*others, alias))
        header = f"associate ({alias} => {self.values.element(place)})"
        return [header, *indented(inner.body(depth)), "end associate"]

    def goto(self, depth):
        label = self.unit.fresh("")
        jump = f"if ({self.values.condition()}) go to {label}"
        return [jump, *self.body(depth), f"{label} continue"]
