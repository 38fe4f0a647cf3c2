"""Random parallel loops and regions. An iteration writes only its own part of each array."""

import math
import re
from dataclasses import replace

from tests.generator.model import INT4, TYPES, Index, Range, Reduction, indented
from tests.generator.statements import MOST_TRIPS, Statements

LEVELS = ("gang", "worker", "vector")
OPERATORS = {
    "integer": ("+", "+", "*", "max", "min", "iand", "ior", "ieor"),
    "real": ("+", "+", "*", "max", "min"),
    "logical": (".and.", ".or.", ".eqv.", ".neqv."),
}


def clause(name, items):
    return f" {name}({', '.join(items)})" if items else ""


class Loop:
    """The indices and variables of one parallel loop, whatever its spelling."""

    def __init__(self, outer, depth, **scope_changes):
        self.unit, self.outer = outer.unit, outer
        first_declaration = len(self.unit.declarations)
        arrays = [place for place in outer.scope.variables if place.free]
        written = self.unit.random.sample(arrays, min(len(arrays), self.unit.pick((1, 1, 2))))
        self.indices, self.owned = self._share_out(written)
        used = {place.name for place in self.owned}
        others = [place for place in outer.scope.variables if place.name not in used]
        self.own_reductions = self._choose_reductions(others)
        self.reductions = (*outer.scope.reductions, *self.own_reductions)
        used |= {item.place.name for item in self.own_reductions}
        inner = outer.inside(
            constants=(*outer.scope.constants, *(p for p in others if p.name not in used)),
            variables=tuple(self.owned),
            indices=(*outer.scope.indices, *self.indices),
            reductions=self.reductions,
            jumps=(),
            trips=outer.scope.trips * math.prod(index.range.extent for index in self.indices),
            **scope_changes,
        )
        header = outer.inside(constants=inner.scope.constants, variables=())
        self.bounds = [header.bounds(index.range) for index in self.indices]
        self.mask = inner.inside(variables=()).values.condition()
        self.body = self._write_body(inner, depth)
        names = re.findall(r":: ([tw]\d+)", "\n".join(self.unit.declarations[first_declaration:]))
        self.privates = names

    def _share_out(self, written):
        dims = written[0].free if written else [Range(1, self.unit.random.randint(1, 40))]
        count = self.unit.random.randint(1, len(dims))
        usual = range(len(dims) - count, len(dims))
        axes = self.unit.random.sample(range(len(dims)), count) if self.unit.chance(0.3) else usual
        indices = {}
        for axis in axes:
            trim = dims[axis].extent > 2 and self.unit.chance(0.4)
            inner = Range(dims[axis].lower + trim, dims[axis].upper - trim)
            indices[axis] = Index(self.unit.declare("i", INT4).name, inner)
        owned = [
            place.bind(
                self.outer.values.affine(indices[axis], dim) if axis in indices else dim
                for axis, dim in enumerate(place.free)
            )
            for place in written
            if all(
                axis < len(place.free) and index.range.extent <= place.free[axis].extent
                for axis, index in indices.items()
            )
        ]
        return self.unit.random.sample(list(indices.values()), count), owned

    def _choose_reductions(self, places):
        candidates = [
            place
            for place in places
            if re.fullmatch(r"[sth]\d+", place.name)
            and place.type.category in OPERATORS
            and (place.type.kind >= 4 or place.type.category == "logical")
            and (not place.dims or self.outer.scope.model == "host")
        ]
        count = min(len(candidates), self.unit.pick((0, 0, 1, 1, 2)))
        chosen = self.unit.random.sample(candidates, count)
        return [Reduction(self.unit.pick(OPERATORS[p.type.category]), p) for p in chosen]

    def _write_body(self, inner, depth):
        lines = []
        for _ in range(self.unit.pick((0, 1, 1, 2))):
            private = self.unit.declare("t", self.unit.pick(TYPES), inner.small_dims())
            lines.append(inner.definition(private))
            inner = inner.inside(variables=(*inner.scope.variables, private))
        if self.unit.chance(0.15):
            lines.append(f"if ({inner.values.condition()}) cycle")
        lines += inner.body(depth, 2) if self.unit.chance(0.8) else []
        for place in self.owned:
            lines += inner.assignment(place=place)
        for reduction in self.reductions:
            lines += inner.reduction(chosen=reduction)
        return lines + inner.count_atomically()

    def reduction_clauses(self, name):
        return "".join(f" {name}({item.operator}:{item.place.name})" for item in self.reductions)

    def nest(self):
        lines = self.body
        for index, bounds in zip(self.indices, self.bounds, strict=True):
            lines = [f"do {index.name} = {', '.join(bounds)}", *indented(lines), "end do"]
        return lines

    def concurrent(self, locality=""):
        ranges = zip(self.indices, self.bounds, strict=True)
        items = [f"{index.name} = {':'.join(bounds)}" for index, bounds in ranges]
        items += [str(self.mask)] * self.unit.chance(0.2)
        return [f"do concurrent ({', '.join(items)}){locality}", *indented(self.body), "end do"]

    def framed(self, lines):
        """Sums start from a whole number, and results return to their variable's usual range."""
        before, after = [], []
        for item in self.own_reductions:
            name, type_ = item.place.name, item.place.type
            if item.operator == "+" and type_.category == "real":
                before.append(f"{name} = anint({name})")
            if type_.category == "real":
                after.append(f"{name} = mod({name}, 997.0_{type_.kind})")
            if type_.category == "integer":
                after.append(f"{name} = mod({name}, 997_{type_.kind})")
        return [*before, *lines, *after]


class Regions(Statements):
    """Statements among which are parallel loops and, on the host, regions."""

    def statement(self, depth):
        scope = self.scope
        nests = scope.model in ("concurrent", "kernels") or scope.levels
        if nests and depth > 0 and scope.trips < MOST_TRIPS / 10 and self.unit.chance(0.35):
            if scope.model == "concurrent":
                return self.do_concurrent(depth - 1)
            if scope.levels and (scope.model == "parallel" or self.unit.chance(0.5)):
                return self.acc_loop(depth - 1, "loop", " independent")
            loop = Loop(self, depth - 1, model="ordered", levels=())
            return loop.framed(loop.nest())
        return super().statement(depth)

    def region(self):
        makers = [self.do_concurrent] * 5 + [self.acc_parallel] * 3 + [self.acc_block] * 3
        return self.unit.pick([*makers, self.omp_target])(self.unit.pick((1, 2, 2)))

    def do_concurrent(self, depth):
        loop = Loop(self, depth, model="concurrent")
        locality = clause("local", loop.privates) * self.unit.chance(0.5)
        locality += loop.reduction_clauses("reduce") * self.unit.chance(0.7)
        return loop.framed(loop.concurrent(locality))

    def acc_parallel(self, depth):
        sizes = ("num_gangs(3)", "num_workers(3)", "vector_length(32)", "vector_length(48)")
        extra = f" {self.unit.pick(sizes)}" * self.unit.chance(0.3)
        return self.with_counter().inside(levels=LEVELS).acc_loop(depth, "parallel loop", extra)

    def with_counter(self):
        if self.unit.chance(0.8):
            return self
        counters = tuple(place for place in self.scope.variables if place.name[0] == "h")
        rest = tuple(place for place in self.scope.variables if place not in counters)
        return self.inside(variables=rest, counters=counters)

    def count_atomically(self):
        lines = []
        for counter in self.scope.counters:
            target = self.values.element(counter)
            update = f"{target} = ieor({target}, modulo({self.values.of(INT4, 1)}, 512))"
            lines += ["!$acc atomic update", update]
        return lines

    def acc_loop(self, depth, directive, extra):
        available = self.scope.levels
        used = available[: self.unit.random.randint(1, len(available))]
        unnamed = self.unit.chance(0.2)
        loop = Loop(self, depth, model="parallel", levels=() if unnamed else available[len(used) :])
        named = [level for level in used if level in ("gang", used[-1]) or self.unit.chance(0.5)]
        text = f"!$acc {directive}{extra}" + ("" if unnamed else f" {' '.join(named)}")
        if used[-1] == "vector" and self.unit.chance(0.3):
            text += clause("tile", [self.unit.pick(("2", "3", "8", "*")) for _ in loop.indices])
        elif len(loop.indices) > 1:
            text += f" collapse({len(loop.indices)})"
        text += clause("private", loop.privates) + loop.reduction_clauses("reduction")
        return loop.framed([text, *loop.nest()])

    def acc_block(self, depth):
        if self.unit.chance(0.85):
            body = self.inside(model="kernels", levels=LEVELS, jumps=()).body(depth + 1, 3)
            return ["!$acc kernels", *body, "!$acc end kernels"]
        scalars = [place.name for place in self.scope.variables if not place.dims]
        body = self.inside(model="ordered", jumps=()).body(depth)
        return [f"!$acc serial{clause('copy', scalars)}", *body, "!$acc end serial"]

    def omp_target(self, depth):
        loop = Loop(self, depth, model="ordered")
        text = f"!$omp target teams {self.unit.pick(('distribute parallel do', 'loop'))}"
        text += f" collapse({len(loop.indices)})" + clause("private", loop.privates)
        return loop.framed([text + loop.reduction_clauses("reduction"), *loop.nest()])

    def host_code(self, mappable):
        """Regions with host statements between them, perhaps in a time loop and a data region."""
        mapped = [name for name in mappable if self.unit.chance(0.7)] * self.unit.chance(0.25)
        lines = self.region()
        if self.unit.chance(0.4):
            lines += self.host_statement(mapped) * self.unit.chance(0.6) + self.region()
        if self.unit.chance(0.3):
            step = self.unit.declare("k", INT4).name
            lines = [f"do {step} = 1, 2", *indented(lines + self.host_statement(mapped)), "end do"]
        return (
            [f"!$acc data{clause('copy', mapped)}", *lines, "!$acc end data"] if mapped else lines
        )

    def host_statement(self, mapped):
        lines = Statements(self.unit, replace(self.scope, model="ordered")).statement(0)
        before, after = (f"!$acc update{clause(side, mapped)}" for side in ("self", "device"))
        return [before, *lines, after] if mapped else lines
