"""Whole random programs. Each is a module, so that many can share one build."""

import re
from dataclasses import dataclass, field, replace
from random import Random

from tests.generator.expressions import Expressions
from tests.generator.model import INT4, TYPES, Function, Place, Range, Scope, Unit, indented
from tests.generator.regions import Regions
from tests.generator.statements import Statements

NUMBERS = [type_ for type_ in TYPES if type_.category in ("integer", "real")]

SUPPORT = """\
module support
  implicit none
contains
  function pattern(count, salt)
    integer, intent(in) :: count, salt
    real(8) :: pattern(count)
    integer :: i
    pattern = [(real(modulo(i * (37 + 2 * salt) + salt, 151) - 70, 8) / 1.6_8, i = 1, count)]
  end function
  subroutine show(name, values)
    character(*), intent(in) :: name
    real(8), intent(in) :: values(:)
    integer(8) :: hash
    integer :: i
    hash = 0
    do i = 1, size(values)
      hash = ishftc(hash, 7)
      if (values(i) /= 0) hash = ieor(hash, transfer(values(i), hash))
    end do
    print *, name, hash
  end subroutine
end module
"""


def procedure(random, name, scope, is_function):
    unit = Unit(random)
    signature = Function(name, unit.pick(NUMBERS), (unit.pick(NUMBERS), unit.pick(TYPES)))
    dummies = [Place(f"x{i}", type_) for i, type_ in enumerate(signature.arguments)]
    result = Place("y", signature.result)
    scope = replace(scope, constants=(*scope.constants, *dummies), model="ordered")
    start = [f"y = {Expressions(unit, scope).storable(result.type)}"] * is_function
    body = Statements(unit, replace(scope, variables=(result,), jumps=("return",))).body(1)
    lines = [f"{dummy.type}, intent(in) :: {dummy}" for dummy in dummies]
    lines += [f"{result.type}{', intent(inout)' * (not is_function)} :: y", *unit.declarations]
    header = (
        f"function {name}(x0, x1) result(y)" if is_function else f"subroutine {name}(y, x0, x1)"
    )
    prefix = "elemental" if is_function else "pure"
    return signature, [f"{prefix} {header}", *indented([*lines, *start, *body]), "end"]


@dataclass
class Data:
    """Variables, declared in each of the ways that give a region its arrays."""

    unit: Unit
    in_module: list[str] = field(default_factory=list)
    components: list[str] = field(default_factory=list)
    in_caller: list[str] = field(default_factory=list)
    in_callee: list[str] = field(default_factory=list)
    setup: list[str] = field(default_factory=list)
    report: list[str] = field(default_factory=list)
    contiguous: list[str] = field(default_factory=list)  # arrays that a data clause may name
    arguments: dict[str, str] = field(default_factory=dict)  # the actual for each dummy

    def add(self, place):
        ways = [self._module, self._dummy]
        if place.name[0] == "a":
            ways += [self._allocatable, self._component, self._assumed_shape, self._pointer]
            ways.append(self._structures)
        way = self.unit.pick(ways)
        place, actual = way(place)
        if re.search(r"\ba\d", place.name) and way not in (self._assumed_shape, self._pointer):
            self.contiguous.append(place.name)
        self._fill(place, actual)
        self._show(place, actual)
        return place

    def _module(self, place):
        self.in_module.append(f"{place.type} :: {place}")
        return place, place.name

    def _allocatable(self, place):
        self.in_module.append(f"{place.type}, allocatable :: {deferred(place)}")
        self.setup.append(f"allocate({place})")
        return place, place.name

    def _component(self, place):
        self.components.append(f"{place.type}, allocatable :: {deferred(place)}")
        self.setup.append(f"allocate(state%{place})")
        return replace(place, name=f"state%{place.name}"), f"state%{place.name}"

    def _structures(self, place):
        name = place.name
        parts = indented(["integer(2) :: tag", f"{place.type} :: x"])
        self.in_module += [f"type {name}_type", *parts, "end type", f"type({name}_type) :: {place}"]
        return replace(place, component="%x"), f"{name}%x"

    def _pointer(self, place):
        self.in_module.append(f"{place.type}, pointer :: {deferred(place)}")
        self.setup.append(f"{lower_bounds(place)} => {self._section(place)}")
        return place, place.name

    def _dummy(self, place):
        self.in_caller.append(f"{place.type} :: {place}")
        self.in_callee.append(f"{place.type}, intent(inout) :: {place}")
        self.arguments[place.name] = place.name
        return place, place.name

    def _assumed_shape(self, place):
        self.in_callee.append(f"{place.type}, intent(inout) :: {lower_bounds(place)}")
        self.arguments[place.name] = self._section(place)
        return place, self.arguments[place.name]

    def _section(self, place):
        """Declares a larger array, and gives a section of it with the place's shape."""
        steps = [self.unit.pick((1, 1, 2, -1)) for _ in place.dims]
        ends = [1 + abs(step) * dim.extent for step, dim in zip(steps, place.dims, strict=True)]
        name = f"whole_{place.name}"
        self.in_caller.append(f"{place.type}, target :: {name}({', '.join(map(str, ends))})")
        triplets = [
            f"2:{end}:{step}" if step > 0 else f"{end}:2:-1"
            for step, end in zip(steps, ends, strict=True)
        ]
        return f"{name}({', '.join(triplets)})"

    def _fill(self, place, actual):
        salt = self.unit.random.randrange(50)
        values = f"reshape(pattern(size({actual}), {salt}), shape({actual}))"
        values = values if place.dims else f"sum(pattern(1, {salt}))"
        form = {"logical": "{} > 0", "complex": "{} * (1, -0.5)"}.get(place.type.category, "{}")
        self.setup.append(f"{actual} = {form.format(values)}")

    def _show(self, place, actual):
        forms = {"logical": ["merge(1, 0, {})"], "complex": ["{}", "aimag({})"]}
        parts = [form.format(actual) for form in forms.get(place.type.category, ["{}"])]
        items = ", ".join(f"real({part}, 8)" for part in parts)
        self.report.append(f"call show(name // ' {place.name}', [{items}])")


def deferred(place):
    return f"{place.name}({', '.join(':' for _ in place.dims)})"


def lower_bounds(place):
    return f"{place.name}({', '.join(f'{dim.lower}:' for dim in place.dims)})"


def random_variables(unit):
    extents = (unit.pick((5, 9, 33, 70, 300)), unit.random.randint(2, 6), unit.random.randint(1, 4))
    places = [Place(unit.fresh("s"), unit.pick(TYPES)) for _ in range(3)]
    places += [Place(unit.fresh("s"), INT4), Place(unit.fresh("h"), INT4, (Range(0, 5),))]
    for _ in range(unit.random.randint(3, 4)):
        lowers = [unit.pick((1, 1, 0, -3, 4)) for _ in range(unit.pick((1, 1, 2, 2, 3)))]
        dims = (
            Range(lower, lower + extent - 1 + unit.pick((0, 0, 2)))
            for lower, extent in zip(lowers, extents, strict=False)
        )
        places.append(Place(unit.fresh("a"), unit.pick(TYPES), tuple(dims)))
    return places


def module(seed):
    unit, scope, procedures = Unit(Random(seed)), Scope(), []
    data = Data(unit)
    table = data._module(Place("table", unit.pick(NUMBERS), (Range(1, 4),)))[0]
    data.setup.append("table = [3, -1, 4, 15]")
    scope = replace(scope, constants=(table,))
    for kind in ("functions", "subroutines"):
        if unit.chance(0.4):
            signature, lines = procedure(unit.random, kind[:3], scope, kind == "functions")
            scope = replace(scope, **{kind: (signature,)})
            procedures += lines
    variables = tuple(data.add(place) for place in random_variables(unit))
    body = Regions(unit, replace(scope, variables=variables)).host_code(data.contiguous)
    state = ["type fields", *indented(["integer :: unused", *data.components]), "end type"]
    work = [f"subroutine work({', '.join(data.arguments)})"]
    work += [*indented([*data.in_callee, *unit.declarations, *body]), "end"]
    start = [f"character(*), parameter :: name = 'seed{seed}'", *data.in_caller, *data.setup]
    start += [f"call work({', '.join(data.arguments.values())})", *data.report]
    head = ["use support", "implicit none", "private", f"public :: run{seed}"]
    head += [*state, "type(fields) :: state", *data.in_module]
    procedures += [*work, f"subroutine run{seed}()", *indented(start), "end"]
    return [f"module seed{seed}", *indented(head), "contains", *indented(procedures), "end module"]


def program(seeds):
    """One source that runs every seed, or the one that its argument names."""
    lines = [line for seed in seeds for line in module(seed)]
    main = [f"use seed{seed}" for seed in seeds]
    main += ["character(20) :: only", "call get_command_argument(1, only)"]
    main += [f"if (only == '' .or. only == '{seed}') call run{seed}()" for seed in seeds]
    return SUPPORT + "\n".join([*lines, "program main", *indented(main), "end", ""])
