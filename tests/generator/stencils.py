"""Random runs of stencil loops, large enough for fusion, staging, marching and wide accesses.

Every value is a small whole number, so no order of operations can change a result.
"""

from random import Random

_TYPES = ("real(4)", "real(8)", "integer(4)", "integer(8)")
_SIDES = {1: (3, 130, 517, 1024), 2: (3, 17, 33, 70), 3: (3, 9, 19)}
_ARRAYS = "abcd"
_HALO = 2


def _element(random, array, indices, shifted):
    order = random.sample(indices, len(indices)) if random.random() < 0.25 else indices
    offsets = [random.choice((-2, -1, -1, 0, 0, 1, 1, 2)) * shifted for _ in order]
    if random.random() < 0.6:  # a star, rather than a box
        arm = random.randrange(len(order))
        offsets = [offset * (n == arm) for n, offset in enumerate(offsets)]
    pairs = zip(order, offsets, strict=True)
    subscripts = (f"{index}{offset:+}" if offset else index for index, offset in pairs)
    return f"{array}({', '.join(subscripts)})"


def _body(random, indices):
    target, *others = random.sample(_ARRAYS, random.randint(2, 3))
    written, shifted = _element(random, target, indices, False), random.random() < 0.5
    terms = [_element(random, a, indices, shifted) for a in others for _ in range(1 + 2 * shifted)]
    terms += random.sample([written, *indices], random.randint(0, 1))
    lines = [f"{written} = modulo(int({' + '.join(terms)}), 97)"]
    match random.randrange(8):
        case 0:
            lines.insert(0, f"if (mod({random.choice(indices)}, 5) == 0) cycle")
        case 1:
            lines.append(f"if ({terms[0]} > 50) {written} = 1")
        case 2 | 3:
            lines.append(f"total = total + {written}")
    return lines, others[0]


def _loop(random, ranges, style):
    indices = list(ranges)
    body, read = _body(random, indices)
    order = indices[::-1] if random.random() < 0.8 else indices
    if style == "concurrent":
        header = ", ".join(f"{index} = {':'.join(ranges[index])}" for index in order)
        return [f"do concurrent ({header})", *body, "end do"]
    nesting = f"collapse({len(order)})"
    if random.random() < 0.3:
        nesting = f"tile({', '.join(random.choice(('*', '4', '12', '32', '40')) for _ in order)})"
    if random.random() < 0.3:
        body.insert(0, f"!$acc cache({read})")
    headers = [f"do {index} = {', '.join(ranges[index])}" for index in order]
    directive = f"!$acc parallel loop {nesting} default(present) reduction(+:total)"
    return [directive, *headers, *body, *["end do"] * len(order)]


def _ranges(random, rank):
    choices = [("1", "n")] * 3 + [("2", "n - 1")] * 3 + [("3", "n"), ("n", "1", "-1")]
    return {index: random.choice(choices) for index in "ijk"[:rank]}


def _subroutines(seed):
    random = Random(seed)
    rank = random.choice((1, 2, 2, 2, 3))
    side, style = random.choice(_SIDES[rank]), random.choice(("concurrent", "openacc"))
    shared_type = random.choice((*_TYPES, None))
    types = {array: shared_type or random.choice(_TYPES) for array in _ARRAYS}
    assumed = random.random() < 0.4
    shape = ", ".join([f"{1 - _HALO}:" + ("" if assumed else f"n + {_HALO}")] * rank)
    ranges, loops = _ranges(random, rank), []
    for _ in range(random.randint(2, 4)):
        ranges = _ranges(random, rank) if random.random() < 0.2 else ranges
        loops += _loop(random, ranges, style)
    if style == "openacc":
        loops = ["!$acc data copy(a, b, c, d)", *loops, "!$acc end data"]
    width, rest = side + 2 * _HALO, ", :" * (rank - 1)
    starts = [random.choice((1, 1, 1, 2, 4)) for _ in _ARRAYS]
    actuals = [f"{a}({s}:{s + width - 1}{rest})" for a, s in zip(_ARRAYS, starts, strict=True)]
    extents = ", ".join(map(str, [width + 3, *[width] * (rank - 1)]))
    return [
        f"subroutine loops{seed}(n, a, b, c, d, total)",
        *(f"{types[array]} :: {array}({shape})" for array in _ARRAYS),
        "real(8) :: total",
        *loops,
        "end subroutine",
        f"subroutine seed{seed}",
        *(f"{types[array]} :: {array}({extents})" for array in _ARRAYS),
        "real(8) :: total = 0",
        *(f"{a} = reshape([(mod(i*{ord(a)}, 89), i = 1, size({a}))], shape({a}))" for a in _ARRAYS),
        f"call loops{seed}({side}, {', '.join(actuals)}, total)",
        f"print *, 'seed{seed}', int(total, 8)",
        *(f"print *, 'seed{seed}', weighed(int(pack({a}, .true.)))" for a in _ARRAYS),
        "end subroutine",
    ]


def stencil_program(seeds):
    lines = [
        "module stencils",
        "contains",
        "integer(8) function weighed(values)",
        "integer :: values(:)",
        "weighed = sum([(int(values(i), 8)*(1 + mod(i, 1009)), i = 1, size(values))])",
        "end function",
        *(line for seed in seeds for line in _subroutines(seed)),
        "end module",
        "use stencils",
        *(f"call seed{seed}" for seed in seeds),
        "end",
    ]
    return "\n".join(lines) + "\n"
