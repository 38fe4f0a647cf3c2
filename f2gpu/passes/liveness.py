"""Find which outer variables may be read after each region.

A temporary that is not need not be written back, which would make the host wait for the kernel.
"""

from collections.abc import Iterable
from dataclasses import replace

from f2gpu.ir.definitions import trace
from f2gpu.ir.effects import callees_of, free_variables, mentioned_in
from f2gpu.ir.statements import Opaque, Region
from f2gpu.ir.traverse import find, variables_in
from f2gpu.ir.variables import Var
from f2gpu.passes.plan import Plan


def mark_live_out(plans: list[Plan], refused: Iterable[Region]) -> list[Plan]:
    written = [plan.effects.written(plan.body) for plan in plans]
    candidates = {var for plan in plans for var in plan.region.unused_outside}
    candidates &= {
        plan.host_variable(v) for plan, own in zip(plans, written, strict=True) for v in own
    }
    read: set[Var] = set()
    for plan in plans:
        for var in free_variables(plan.body):
            source = plan.source_of(var).expr
            read.update(
                used for used in variables_in(source) if used is not plan.host_variable(var)
            )
            host = plan.host_variable(var)
            if (
                host in candidates
                and host not in read
                and trace(var, plan.body, plan.effects).exposed
            ):
                read.add(host)
        clauses = (plan.region.num_gangs, plan.region.num_workers, plan.region.vector_length)
        read.update(variables_in(clauses))
    for region in refused:
        names = {name for opaque in find(region.body, Opaque) for name in opaque.names}
        read.update(mentioned_in(region.body), (var for var in candidates if var.name in names))
        if callees_of(region.body):  # an internal procedure may read any
            read.update(region.unused_outside)

    def is_live(var: Var, plan: Plan) -> bool:
        host = plan.host_variable(var)
        if var in plan.host_values:
            return False
        return host in read or host not in plan.region.unused_outside

    return [
        replace(plan, live_out=frozenset(var for var in own if is_live(var, plan)))
        for plan, own in zip(plans, written, strict=True)
    ]
