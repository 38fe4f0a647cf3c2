"""Data directives as Fortran statements that call the runtime.

The runtime remembers what an open construct has mapped, so its end evaluates nothing again.
"""

from collections.abc import Iterable, Sequence
from pathlib import PurePath

from f2gpu.ir.directives import Action, DataDirective, DataItem, Motion
from f2gpu.ir.expressions import Expr, Member, Ref
from f2gpu.ir.traverse import find
from f2gpu.ir.types import Character, Derived, Scalar, Type, is_plain
from f2gpu.ir.variables import Form, Storage

_RUNTIME_MOTIONS = {
    Motion.COPY: "copy",
    Motion.COPYIN: "copyin",
    Motion.COPYOUT: "copyout",
    Motion.CREATE: "create",
    Motion.DELETE: "create",
    Motion.PRESENT: "present",
    Motion.NO_CREATE: "no_create",
    Motion.TO_DEVICE: "to_device",
    Motion.TO_HOST: "to_host",
}
_LIFETIMES = {Action.ENTER_DATA: "enter", Action.EXIT_DATA: "exit"}
_FLAGS = ("zero", "always", "finalize", "if_present")
_LASTING = (Storage.MODULE, Storage.COMMON, Storage.SAVED)
_OFF_DEVICE = ("host", "multicore")
_END = "call f2gpu_end()"


def directive_statements(directive: DataDirective) -> list[str]:
    """What replaces a directive. USE_DEVICE items are left to the caller."""
    match directive.action:
        case Action.NOTHING:
            return []
        case Action.COMPUTE | Action.DECLARE:
            return enter_construct(directive)
        case Action.END_DATA | Action.END_HOST_DATA:
            return leave_construct(directive)
        case Action.DATA | Action.HOST_DATA:
            return _block([_begin(directive), *_if(directive.condition, _clauses(directive))])
        case Action.INIT | Action.SET | Action.SHUTDOWN:
            return _block(_if(directive.condition, _device_control(directive)))
    return _block(_if(directive.condition, [_begin(directive), *_clauses(directive), _END]))


def enter_construct(directive: DataDirective) -> list[str]:
    """Open a compute construct or a DECLARE. The caller tests the condition."""
    statements = [_begin(directive)]
    if directive.action is Action.COMPUTE:
        statements.append("call f2gpu_compute()")
    if directive.default_present and directive.action is Action.COMPUTE:
        statements.append("call f2gpu_default_present()")
    return _block([*statements, *_clauses(directive)])


def leave_construct(directive: DataDirective) -> list[str]:
    return _block([_END])


def _block(statements: list[str]) -> list[str]:
    return ["block", "use f2gpu_runtime", *statements, "end block"] if statements else []


def _if(condition: str | None, statements: list[str]) -> list[str]:
    if condition is None or not statements:
        return statements
    return [f"if ({condition}) then", *statements, "end if"]


def _guarded(guards: Sequence[str], statements: list[str]) -> list[str]:
    for guard in reversed(guards):
        statements = _if(guard, statements)
    return statements


def quoted(text: str) -> str:
    """Only characters that mean the same under every compiler flag and preprocessor."""
    safe = (c if c.isascii() and c.isprintable() and c not in "'\"\\&!" else "?" for c in text)
    return f"'{''.join(safe)[-100:]}'"


def _begin(directive: DataDirective) -> str:
    place = f"{PurePath(directive.span.file).name}:{directive.span.line}"
    return f"call f2gpu_begin({quoted(place)})"


def _call_with_number(routine: str, number: str) -> list[str]:
    """gfortran passes a function's result to an assumed-rank dummy as if it were an address."""
    if "(" not in number:
        return [f"call f2gpu_{routine}({number})"]
    declaration = "integer(8) :: f2gpu_number"
    call = f"call f2gpu_{routine}(f2gpu_number)"
    return ["block", declaration, f"f2gpu_number = {number}", call, "end block"]


def _device_control(directive: DataDirective) -> list[str]:
    """The target is fixed when the program is built, so a request for the host changes nothing."""
    statements = []
    if directive.default_queue is not None:
        statements += _call_with_number("set_default_queue", directive.default_queue)
    if directive.device_type in _OFF_DEVICE:
        return statements
    if directive.device_number is not None and directive.action is not Action.SHUTDOWN:
        statements += _call_with_number("set_device", directive.device_number)
    if directive.action is not Action.SET:
        statements.append(f"call f2gpu_{directive.action}()")
    return statements


def _clauses(directive: DataDirective) -> list[str]:
    statements = ["!$omp taskwait"] if directive.after_tasks else []
    if directive.device_number is not None:
        statements.append(f"call f2gpu_on_device(int({directive.device_number}, 4))")
    if directive.queue is not None:
        statements += _call_with_number("async", directive.queue)
    if directive.waits == ():
        statements.append("call f2gpu_wait()")
    for queue in directive.waits or ():
        statements += _call_with_number("wait", queue)
    for item in _in_mapping_order(directive):
        statements += _item_statements(item, directive.action)
    return statements


def _in_mapping_order(directive: DataDirective) -> Iterable[DataItem]:
    """A structure goes to the device before its components, and leaves after them."""
    items = [item for item in directive.items if item.motion in _RUNTIME_MOTIONS]
    direction = -1 if directive.action is Action.EXIT_DATA else 1
    return sorted(items, key=lambda item: direction * item.text.count("%"))


def _item_statements(item: DataItem, action: Action) -> list[str]:
    statements = []
    if (var := item.var) and var.declared_on_device and var.storage in _LASTING:
        whole = _map(item.name, var.type, ["permanent"], item.name)
        statements += _guarded(item.guards[: var.allocatable or var.pointer], [whole])
        if action is Action.DECLARE:
            return statements
    how = [_RUNTIME_MOTIONS[item.motion], *(flag for flag in _FLAGS if getattr(item, flag))]
    if action in _LIFETIMES:
        how.append(_LIFETIMES[action])
    if item.expr is not None and _may_be_strided_structures(item.expr):
        return statements + _guarded(item.guards, _map_structures(item.text, item.expr, how))
    element = item.expr.type if item.expr is not None else None
    return statements + _guarded(item.guards, [_map(item.text, element, how, item.text)])


def _may_be_strided_structures(expr: Expr) -> bool:
    if not expr.rank or not isinstance(expr.type, Derived):
        return False
    if isinstance(expr, Ref):
        var = expr.var
        return var.pointer or var.form is Form.ASSUMED_SHAPE or var.storage is Storage.ASSOCIATE
    return not isinstance(expr, Member) or expr.component.pointer or expr.base.rank > 0


def _map_structures(designator: str, expr: Expr, how: list[str]) -> list[str]:
    """`f2gpu_object` needs contiguous storage, so a strided array goes element by element."""
    indices = [f"f2gpu_i{dimension}" for dimension in range(1, expr.rank + 1)]
    loops = [_map(f"f2gpu_x({', '.join(indices)})", expr.type, how, designator)]
    for dimension, index in enumerate(indices, 1):
        bounds = f"lbound(f2gpu_x, {dimension}, 8), ubound(f2gpu_x, {dimension}, 8)"
        loops = [f"do {index} = {bounds}", *loops, "end do"]
    statements = [f"associate (f2gpu_x => {designator})", *loops, "end associate"]
    if not any(part.base.rank for part in find(expr, Member)):
        whole = _map(designator, expr.type, how, designator)
        statements = _if(f"is_contiguous({designator})", [whole, "else", *statements])
    intrinsics = "intrinsic :: is_contiguous, lbound, ubound"
    return ["block", intrinsics, f"integer(8) :: {', '.join(indices)}", *statements, "end block"]


def _map(designator: str, element: Type | None, how: list[str], name: str) -> str:
    if not isinstance(element, Scalar | Character):
        designator = f"f2gpu_object({designator})"
        how = how if element is not None and is_plain(element) else [*how, "holds_addresses"]
    mode = " + ".join(f"f2gpu_{word}" for word in how)
    return f"call f2gpu_map({designator}, {mode}, {quoted(name)})"
