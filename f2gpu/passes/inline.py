"""Inline the routines that hold orphaned loop directives, so that threads can share those loops.

A call that cannot be inlined is still right: one thread runs all of it.
"""

from collections.abc import Mapping
from dataclasses import replace

from f2gpu.ir.effects import callees_of, declared_in, reachable
from f2gpu.ir.expressions import Call, Const, Expr, Index, Intrinsic, Ref, Triplet, root_of
from f2gpu.ir.node import Node
from f2gpu.ir.program import Procedure
from f2gpu.ir.statements import (
    Assign,
    Block,
    Body,
    CallStatement,
    Declare,
    Exit,
    Label,
    Origin,
    Return,
    Statement,
)
from f2gpu.ir.traverse import rename, rewrite, rewrite_statements, statements_in, variables_in
from f2gpu.ir.variables import Form, Storage, Var
from f2gpu.passes.associate import fix_subscripts
from f2gpu.passes.edits import parallel_loops, temporary
from f2gpu.passes.plan import Plan
from f2gpu.passes.views import bind, is_view, own_lower_bounds


def inline_routines(plan: Plan) -> Plan:
    def change(statement: Statement) -> Body:
        match statement:
            case CallStatement(key, args):
                result = None
            case Assign(result, Call(key, args)) if result.rank == 0:
                pass
            case _:
                return (statement,)
        callee = plan.functions[key]
        if not _shares_loops(key, plan.functions) or not _can_bind(callee, args):
            return (statement,)
        return rewrite_statements(_expand(callee, args, result, statement, plan), change)

    return replace(plan, body=rewrite_statements(plan.body, change))


def _shares_loops(key: str, functions: Mapping[str, Procedure]) -> bool:
    below = reachable(functions[key].body, functions)
    loops = (loop for name in (key, *below) for loop in parallel_loops(functions[name].body))
    return key not in below and any(
        loop.origin in (Origin.INDEPENDENT, Origin.AUTO) for loop in loops
    )


def _can_bind(callee: Procedure, args: tuple[Expr | None, ...]) -> bool:
    """Whether each array dummy is the same shape as its actual, with no sequence association."""
    if any(name.startswith(f"{callee.key}::") for name in callees_of(callee.body)):
        return False  # an internal procedure would lose its host
    return all(
        actual is not None
        and actual.rank == dummy.rank
        and (dummy.rank == 0 or is_view(actual))
        and (dummy.rank < 2 or dummy.form in (Form.ASSUMED_SHAPE, Form.DEFERRED))
        for dummy, actual in zip(callee.dummies, args, strict=True)
    )


def _expand(
    callee: Procedure,
    args: tuple[Expr | None, ...],
    result: Expr | None,
    call: Statement,
    plan: Plan,
) -> Body:
    own = declared_in(callee.body) | set(callee.dummies)
    fresh: dict[object, object] = {var: replace(var, storage=Storage.LOCAL) for var in own}
    for statement in statements_in(callee.body):
        if isinstance(label := getattr(statement, "label", None), Label):
            fresh.setdefault(label, Label(label.name))
    callee = rename(callee, fresh)
    done = Label(callee.name)
    body = rewrite(callee.body, lambda n: Exit(done, span=n.span) if isinstance(n, Return) else n)
    changed = plan.effects.written((call,))
    setup: Body = ()
    for dummy, actual in zip(callee.dummies, args, strict=True):
        assert actual is not None
        if dummy.rank == 0 and (dummy.value or root_of(actual) is None):
            statements, actual = temporary(dummy.name, actual, call.span)
        else:
            statements, actual = fix_subscripts(actual, changed, call.span)
        setup += statements
        body = bind_dummy(body, dummy, actual)
    if result is None or callee.result is None:
        return (*setup, Block(done, body, span=call.span))
    declaration = Declare(callee.result, span=call.span)
    inside = Block(done, tuple(s for s in body if s != declaration), span=call.span)
    return (*setup, declaration, inside, Assign(result, Ref(callee.result), span=call.span))


def _resolve_present(item: Node, dummy: Var, actual: Expr) -> Node:
    if isinstance(item, Intrinsic) and item.name == "present" and item.args[0] == Ref(dummy):
        passed_on = isinstance(actual, Ref) and actual.var.may_be_absent
        return item if passed_on else Const(True, item.type)
    return item


def bind_dummy(body: Body, dummy: Var, actual: Expr) -> Body:
    """Replace a dummy by an actual of the same rank, with the bounds that the body declares."""
    body = rewrite(body, lambda item: _resolve_present(item, dummy, actual))
    for position, statement in enumerate(body):
        if isinstance(statement, Declare) and statement.var is dummy:
            before, after = body[:position], body[position + 1 :]
            if not statement.bounds:
                return before + bind(after, dummy, actual, own_lower_bounds(actual))
            setup, lowers = _fix_bounds([b.lower for b in statement.bounds], statement)
            upper = statement.bounds[-1].upper
            if upper is not None and dummy.rank == 1:  # it may be shorter than the actual
                more, (upper,) = _fix_bounds([upper], statement)
                setup += more
                actual = _shorten(dummy, actual, lowers[0], upper)
            return before + setup + bind(after, dummy, actual, lowers)
    return bind(body, dummy, actual, own_lower_bounds(actual))


def _fix_bounds(bounds: list[Expr], declaration: Declare) -> tuple[Body, tuple[Expr, ...]]:
    setup: Body = ()
    for position, bound in enumerate(bounds):
        if variables_in(bound):
            statements, bounds[position] = temporary("bound", bound, declaration.span)
            setup += statements
    return setup, tuple(bounds)


def _shorten(dummy: Var, actual: Expr, lower: Expr, upper: Expr) -> Expr:
    part = Index(Ref(dummy), (Triplet(lower, upper),))
    return bind((part,), dummy, actual, (lower,))[0]
