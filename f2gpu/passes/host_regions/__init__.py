"""Prepare whole procedures for the Python host, which must never iterate over elements.

Array statements become KERNELS regions. Serial loop nests become HOST regions, which are compiled
for the cpu, and each gets a twin for when its arrays are on the device. The new regions are then
translated like any others. If one is refused, run this again with the refusal: a loop then stays in
Python, and anything else makes its procedure untranslatable.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from f2gpu.ir.diagnostics import Diagnostic
from f2gpu.ir.effects import callees_of, mentioned_in, reachable
from f2gpu.ir.host_code import HostCode
from f2gpu.ir.program import Procedure, Program
from f2gpu.ir.statements import Body, Declare, Do, Opaque, Region, RegionKind, Statement
from f2gpu.ir.traverse import (
    bodies_of,
    find,
    map_bodies,
    rewrite_statements,
    statements_in,
    variables_in,
)
from f2gpu.ir.variables import Storage, Var
from f2gpu.passes.host_regions.nests import Nests
from f2gpu.passes.host_regions.statements import StatementWrapper


def wrap_host_code(
    program: Program, refusals: Mapping[str, Diagnostic], for_device: bool = True
) -> HostCode:
    """`refusals` covers the source's regions too. Without `for_device` there are no twins."""
    nests = Nests(program.procedures)
    keys = [key for module in program.modules for key in module.procedures]
    keys += [key for module in program.modules for _, named in module.generics for key in named]
    keys = list(dict.fromkeys(keys))
    procedures: dict[str, Procedure] = {}
    regions: list[Region] = []
    translated = {region.name for region in program.regions}
    counts: Counter[str] = Counter()
    for key in keys:
        procedure = program.procedures[key]
        wrapper = StatementWrapper(procedure, nests, refusals, counts)
        opaque = nests.first_opaque(key)
        body = () if opaque else wrapper.body(procedure.body)
        if opaque := opaque or next(find(body, Opaque), None):
            procedures[key] = replace(procedure, body=(opaque,))
            continue
        procedures[key] = replace(procedure, body=body)
        unused = _unread_locals(procedure, body, wrapper.names, program.procedures)
        regions += [
            replace(region, unused_outside=unused if region.name in wrapper.names else frozenset())
            for region in _host_statements(body)
            if isinstance(region, Region) and region.name not in translated
        ]
        on_host = rewrite_statements(body, lambda s: () if isinstance(s, Region) else (s,))
        keys += [callee for callee in callees_of(on_host) if callee not in keys]
    twins = {
        region.name: replace(region, name=f"{region.name}_device", kind=RegionKind.KERNELS)
        for region in regions
        if for_device and region.kind is RegionKind.HOST and nests.uses_arrays(region.body)
    }
    names = {name: twin.name for name, twin in twins.items()}
    return HostCode(procedures, (*regions, *twins.values()), names)


def _host_statements(body: Body) -> Iterator[Statement]:
    for statement in body:
        yield statement
        if not isinstance(statement, Region):
            for inner in bodies_of(statement):
                yield from _host_statements(inner)


def _unread_locals(
    procedure: Procedure, body: Body, new_regions: set[str], procedures: Mapping[str, Procedure]
) -> frozenset[Var]:
    """Scalars that nothing but the new regions can read, so that no launch need wait for them."""
    read = _mentioned_outside(body, new_regions)
    for key in reachable(procedure.body, procedures):
        if key.startswith(f"{procedure.key}::"):
            read.update(mentioned_in(procedures[key].body))
    declared = (item.var for item in statements_in(body) if isinstance(item, Declare))
    return frozenset(
        var
        for var in declared
        if var.storage is Storage.LOCAL and var not in read and var is not procedure.result
        if not (var.rank or var.target or var.equivalenced or var.may_be_absent)
    )


def _mentioned_outside(body: Body, new_regions: set[str]) -> set[Var]:
    """A DO variable does not count inside its loop, which gives it a new value first."""
    found: set[Var] = set()
    for statement in body:
        if isinstance(statement, Region) and statement.name in new_regions:
            continue
        inside = {
            var for inner in bodies_of(statement) for var in _mentioned_outside(inner, new_regions)
        }
        found |= inside - {statement.axis.index} if isinstance(statement, Do) else inside
        found.update(variables_in(map_bodies(statement, lambda _: ())))
    return found
