"""Whole kernels and device functions, ready for the template."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile

from f2gpu.backend.cpp.facts import (
    is_passed_by_value,
    needs_thread,
    reachable_nodes,
    scratch_granule,
)
from f2gpu.backend.cpp.scope import CONTEXT, THREAD, Scope
from f2gpu.backend.cpp.statements import Statements
from f2gpu.backend.cpp.text import (
    Line,
    call,
    enclosed,
    indented,
    origin_comment,
    quoted,
    with_line_markers,
)
from f2gpu.backend.cpp.unit import Unit
from f2gpu.ir.expressions import Call
from f2gpu.ir.node import Node
from f2gpu.ir.offload import Kernel, Parameter
from f2gpu.ir.program import Procedure
from f2gpu.ir.statements import Atomic, Body, CallStatement, Declare, DeviceCall, Return, Statement
from f2gpu.ir.traverse import find, variables_in, walk
from f2gpu.ir.types import Character, View
from f2gpu.ir.variables import Var

_MANY_ARRAYS = 5


@dataclass(frozen=True)
class FunctionText:
    origin: str
    template_parameters: list[str]
    head: str
    parameters: list[str]
    body: str
    is_recursive: bool


@dataclass(frozen=True)
class ParameterText:
    """One parameter, as the two entries and the body that they share declare and pass it."""

    in_body: str
    in_fast_entry: str
    in_general_entry: str
    passed: str


@dataclass(frozen=True)
class KernelText:
    origin: str
    name: str
    launch_bounds: dict[str, str]  # by variant
    parameters: list[ParameterText]
    body: str


def _body_text(scope: Scope, lines: list[Line]) -> str:
    return with_line_markers(indented([*scope.preamble, *lines]))


def called_in_order(bodies: list[Body], unit: Unit) -> list[Procedure]:
    """The functions that the bodies call, callees first where there is no recursion."""
    seen: set[str] = set()

    def visit(body: Body) -> Iterator[Procedure]:
        for item in walk(body):
            if isinstance(item, Call | CallStatement) and item.procedure not in seen:
                seen.add(item.procedure)
                yield from visit(unit.functions[item.procedure].body)
                yield unit.functions[item.procedure]

    return [procedure for body in bodies for procedure in visit(body)]


def _scalar_dummy(dummy: Var, scope: Scope) -> str:
    type_ = scope.unit.type(dummy.type)
    if is_passed_by_value(dummy) or dummy.type == Character(None):
        return f"{type_} {scope.bind(dummy)}"
    if not dummy.may_be_absent:
        return f"{type_}& {scope.bind(dummy)}"
    address = scope.bind_address(dummy)
    if dummy.value:
        copy = scope.names.fresh(f"{dummy.name}_copy")
        scope.preamble.append(Line(f"{type_} {copy};"))
        scope.preamble.append(Line(f"if ({address}) {address} = &({copy} = *{address});"))
    return f"{type_}* {address}"


def function_text(procedure: Procedure, unit: Unit) -> FunctionText:
    scope = Scope(unit, dummies=procedure.dummies, result=procedure.result)
    with_bounds = {item.var for item in find(procedure.body, Declare) if item.bounds}
    templates, parameters = [], []
    for dummy in procedure.dummies:
        if dummy.rank == 0:
            parameters.append(_scalar_dummy(dummy, scope))
            continue
        if dummy in with_bounds:
            name = scope.actuals[dummy] = scope.names.fresh(f"{dummy.name}_actual")
        else:
            name = scope.bind(dummy)
        templates.append(f"class ArrayOf_{name}")
        parameters.append(f"ArrayOf_{name} {name}")
    if needs_thread(procedure.body, unit.functions, scope.on_gpu):
        parameters.append(f"f2gpu::Thread& {THREAD}")
    body, returns = procedure.body, "void"
    if procedure.result:
        returns = unit.type(procedure.result.type)
        scope.preamble.append(Line(f"{returns} {scope.bind(procedure.result)};"))
        body += (Return(),)
    is_recursive = any(
        isinstance(item, Call | CallStatement) and item.procedure == procedure.key
        for item in reachable_nodes(body, unit.functions)
    )
    return FunctionText(
        origin=origin_comment(procedure.span),
        template_parameters=templates,
        head=f"{returns} {unit.function_name(procedure.key)}",
        parameters=parameters,
        body=_body_text(scope, Statements(scope)(body)),
        is_recursive=is_recursive,
    )


def _parameter(parameter: Parameter, scope: Scope, restrict: bool) -> ParameterText:
    var = parameter.var
    type_ = scope.unit.type(var.type)
    if parameter.by_value:
        name = scope.bind(var)
        declared = f"{type_} {name}"
        return ParameterText(declared, declared, declared, passed=name)
    promise = " __restrict__" if restrict else ""
    if var.rank == 0:
        name = scope.bind_address(var)
        passed = call("f2gpu::argument", quoted(var.name), name).text
        plain = f"{type_}* {name}"
        return ParameterText(plain, f"{type_}*{promise} {name}", plain, passed)
    name, shape = scope.bind(var), scope.names.fresh(f"{var.name}_shape")
    pointer = f"{'' if parameter.written else 'const '}{type_}*"
    rest = f"{name}, f2gpu::Shape<{var.rank}> {shape}"
    return ParameterText(
        in_body=f"f2gpu::Argument<{type_}, {var.rank}, Variant> {name}",
        in_fast_entry=f"{pointer}{promise} {rest}",
        in_general_entry=f"{pointer} {rest}",
        passed=call("f2gpu::argument<Variant>", quoted(var.name), name, shape).text,
    )


def _is_ordering(item: Node) -> bool:
    return isinstance(item, Atomic) or (isinstance(item, DeviceCall) and item.collective)


def _parameters(kernel: Kernel, body: Body, scope: Scope) -> list[ParameterText]:
    # `__restrict__` would let a compiler move accesses across a barrier or an atomic, and the
    # entries of a table may lie anywhere.
    def is_unordered(statement: Statement) -> bool:
        return not any(map(_is_ordering, reachable_nodes((statement,), scope.unit.functions)))

    ordered = variables_in(tuple(dropwhile(is_unordered, body)))
    has_table = any(isinstance(item.var.type, View) for item in kernel.parameters)
    return [
        _parameter(item, scope, not has_table and not (item.written and item.var in ordered))
        for item in kernel.parameters
    ]


def _launch_bounds(kernel: Kernel) -> dict[str, str]:
    """ptxas spills a few registers to fit more blocks, unless it is told that one is enough.

    That suits a kernel with many addresses to keep, which also has many loads under way.
    """
    roomy = f"{kernel.max_threads}, 1"
    has_many = sum(item.var.rank > 0 for item in kernel.parameters) >= _MANY_ARRAYS
    return {"fast": roomy if has_many else str(kernel.max_threads), "general": roomy}


def kernel_text(kernel: Kernel, body: Body, unit: Unit) -> KernelText:
    is_gpu = unit.dialect.is_gpu
    known = frozenset(item.var for item in kernel.parameters if item.by_value or item.var.rank)
    scope = Scope(unit, is_kernel=True, may_start_threads=not is_gpu, known_on_entry=known)
    scope.dummies = tuple(item.var for item in kernel.parameters if not item.by_value)
    parameters = _parameters(kernel, body, scope)
    lines = Statements(scope)(body)
    if needs_thread(body, unit.functions, is_gpu):
        granule = [scratch_granule(body, unit.functions)] if is_gpu else []
        thread = call("f2gpu::this_thread", CONTEXT, *granule)
        scope.preamble.append(Line(f"f2gpu::Thread {THREAD} = {thread};"))
        lines = lines if is_gpu else enclosed("f2gpu::stops([=]() mutable", lines, end="});")
    return KernelText(
        origin=origin_comment(kernel.span),
        name=kernel.name,
        launch_bounds=_launch_bounds(kernel),
        parameters=parameters,
        body=_body_text(scope, lines),
    )
