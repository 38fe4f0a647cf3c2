"""Atomic statements, as the hardware's own operations where their form allows."""

from f2gpu.backend.cpp.expressions import Expressions
from f2gpu.backend.cpp.text import Code, call
from f2gpu.ir.expressions import Binary, Expr, Intrinsic, Op, Ref, Unary, UnaryOp
from f2gpu.ir.statements import Atomic
from f2gpu.ir.traverse import rewrite, walk
from f2gpu.ir.variables import Var

_INTRINSIC_OPERATIONS = ("max", "min", "iand", "ior", "ieor")


def _operation(target: Expr, value: Expr) -> tuple[str, Expr] | None:
    """The operation and its operand, if the value is `target` combined with something else."""
    match value:
        case Binary(Op.SUB, left, right) if left == target:
            name, operands = "Add", [left, Unary(UnaryOp.NEGATE, right)]
        case Binary(Op.ADD, left, right):
            name, operands = "Add", [left, right]
        case Intrinsic(name, (left, right)) if left and right and name in _INTRINSIC_OPERATIONS:
            name, operands = name.capitalize(), [left, right]
        case _:
            return None
    others = [item for item in operands if target not in walk(item)]
    return (name, others[0]) if target in operands and len(others) == 1 else None


def _change(target: Expr, value: Expr, code: Expressions) -> Code:
    if found := _operation(target, value):
        return call(f"f2gpu::atomic_apply<f2gpu::{found[0]}>", code(target), code(found[1]))
    before = Var("before", target.type)
    type_, name = code.type(target.type), code.scope.bind(before)
    after = rewrite(value, lambda item: Ref(before) if item == target else item)
    update = f"[&]({type_} {name}) -> {type_} {{ return {code.exactly(after, target.type)}; }}"
    return call("f2gpu::atomic_update", code(target), update)


def atomic(statement: Atomic, code: Expressions) -> list[str]:
    target, value = statement.target, statement.value
    captures = [(statement.old, "before"), (statement.new, "after")]
    wanted = [(code(place), moment) for place, moment in captures if place]
    if value is None:
        return [f"{place} = f2gpu::atomic_read({code(target)});" for place, _ in wanted]
    if not wanted and target not in walk(value):
        return [f"f2gpu::atomic_write({code(target)}, {code.exactly(value, target.type)});"]
    change = _change(target, value, code)
    if not wanted:
        return [f"{change};"]
    name = code.scope.names.fresh("change")
    return [f"auto {name} = {change};", *(f"{to} = {name}.{when};" for to, when in wanted)]
