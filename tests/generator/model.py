"""What the generator knows about types, variables and the place where it is writing."""

from dataclasses import dataclass, field, replace
from random import Random


@dataclass(frozen=True)
class Type:
    category: str
    kind: int

    def __str__(self):
        return f"{self.category}({self.kind})"

    @property
    def stored_limit(self):
        """No variable of this type ever holds a larger magnitude."""
        return {1: 100, 8: 10**10}.get(self.kind, 1000) if self.category == "integer" else 1000

    @property
    def limit(self):
        """No expression of this type may reach a larger magnitude."""
        return 2 ** (8 * self.kind - 1) - 1 if self.category == "integer" else 10**15


INT1, INT2, INT4, INT8 = (Type("integer", kind) for kind in (1, 2, 4, 8))
REAL4, REAL8 = Type("real", 4), Type("real", 8)
COMPLEX4, COMPLEX8 = Type("complex", 4), Type("complex", 8)
LOGICAL1, LOGICAL4 = Type("logical", 1), Type("logical", 4)
# A type that is listed twice is drawn twice as often.
TYPES = (
    *(INT1, INT2, INT4, INT4, INT4, INT8, REAL4, REAL4, REAL8, REAL8, REAL8),
    *(COMPLEX4, COMPLEX8, LOGICAL1, LOGICAL4),
)


def offset(text, amount):
    return f"{text} {'+-'[amount < 0]} {abs(amount)}" if amount else text


@dataclass(frozen=True)
class Range:
    lower: int
    upper: int

    def __str__(self):
        return f"{self.lower}:{self.upper}"

    @property
    def extent(self):
        return self.upper - self.lower + 1


@dataclass(frozen=True)
class Place:
    """A variable, or the part of one that an iteration owns: a string fixes a subscript."""

    name: str
    type: Type
    dims: tuple[Range | str, ...] = ()
    component: str = ""  # such as "%x", in an array of structures

    @property
    def free(self):
        return [dim for dim in self.dims if isinstance(dim, Range)]

    def bind(self, subscripts):
        """Replace each free dimension in turn."""
        remaining = iter(subscripts)
        dims = tuple(next(remaining) if isinstance(dim, Range) else dim for dim in self.dims)
        return replace(self, dims=dims)

    def __str__(self):
        subscripts = f"({', '.join(map(str, self.dims))})" if self.dims else ""
        return self.name + subscripts + self.component


@dataclass(frozen=True)
class Index:
    name: str
    range: Range


@dataclass(frozen=True)
class Reduction:
    operator: str
    place: Place


@dataclass(frozen=True)
class Function:
    name: str
    result: Type
    arguments: tuple[Type, ...]


@dataclass(frozen=True)
class Scope:
    """What a statement may use, so that no iteration touches what another one writes."""

    constants: tuple[Place, ...] = ()
    variables: tuple[Place, ...] = ()
    indices: tuple[Index, ...] = ()
    reductions: tuple[Reduction, ...] = ()
    counters: tuple[Place, ...] = ()  # updated only atomically
    functions: tuple[Function, ...] = ()
    subroutines: tuple[Function, ...] = ()  # the result is a first, INOUT argument
    jumps: tuple[str, ...] = ()  # EXIT, CYCLE and RETURN statements that may stand here
    model: str = "host"  # or "concurrent", "parallel", "kernels" or "ordered"
    levels: tuple[str, ...] = ()  # OpenACC levels still unused
    trips: int = 1  # how often a statement here runs

    @property
    def readable(self):
        return self.constants + self.variables


@dataclass
class Unit:
    """The procedure being written."""

    random: Random
    declarations: list[str] = field(default_factory=list)
    count: int = 0

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, choices):
        return self.random.choice(list(choices))

    def fresh(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def declare(self, prefix, type_, dims=()):
        place = Place(self.fresh(prefix), type_, dims)
        self.declarations.append(f"{type_} :: {place}")
        return place


def indented(lines):
    return [f"  {line}" for line in lines]
