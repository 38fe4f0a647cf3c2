"""Visiting and rebuilding trees of nodes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, replace
from typing import Any, TypeVar, cast

from f2gpu.ir.expressions import Const, Expr, Ref
from f2gpu.ir.node import Node
from f2gpu.ir.statements import Body, Label, Statement
from f2gpu.ir.variables import Var

Tree = Node | tuple[Any, ...] | None
_T = TypeVar("_T", bound=Tree)
_N = TypeVar("_N")

BODY_FIELDS = ("body", "then", "otherwise")


_NEVER_NODES = ("str", "int", "bool", "Span", "Type", "Op", "UnaryOp", "Component")


class _FieldNames(dict[type, tuple[str, ...]]):
    """For each class of node, the fields that can hold a node, a variable or a label."""

    def __missing__(self, cls: Any) -> tuple[str, ...]:
        kept = (item for item in fields(cls) if item.type not in _NEVER_NODES)
        self[cls] = () if cls is Const else tuple(item.name for item in kept if item.name != "span")
        return self[cls]


_FIELDS = _FieldNames()


def children(parent: Node) -> list[Node]:
    found: list[Node] = []
    for name in _FIELDS[type(parent)]:
        value = getattr(parent, name)
        if isinstance(value, Node):
            found.append(value)
        elif isinstance(value, tuple):
            found += [item for item in value if isinstance(item, Node)]
    return found


def operands_of(statement: Statement) -> tuple[Node, ...]:
    """A statement's own parts, without the statements inside it."""
    return tuple(child for child in children(statement) if not isinstance(child, Statement))


def walk(tree: Tree) -> Iterator[Node]:
    """Every node, parents first, in source order."""
    roots = tree if isinstance(tree, tuple) else (tree,)
    stack = [item for item in reversed(roots) if isinstance(item, Node)]
    while stack:
        current = stack.pop()
        yield current
        if type(current) is not Ref and type(current) is not Const:  # most nodes are leaves
            stack += reversed(children(current))


def find(tree: Tree, kind: type[_N]) -> Iterator[_N]:
    return (item for item in walk(tree) if isinstance(item, kind))


def contains(tree: Tree, *kinds: type[Node]) -> bool:
    return any(isinstance(item, kinds) for item in walk(tree))


def variables_in(tree: Tree) -> dict[Var, None]:
    """The variables that a tree refers to, as an ordered set."""
    return {item.var: None for item in walk(tree) if type(item) is Ref}


def _map_value(value: Any, change: Callable[[Any], Any], kinds: type | tuple[type, ...]) -> Any:
    if isinstance(value, kinds):
        return change(value)
    if isinstance(value, tuple):
        items = tuple(change(item) if isinstance(item, kinds) else item for item in value)
        return value if all(new is old for new, old in zip(items, value, strict=True)) else items
    return value


def map_children(
    tree: _T, change: Callable[[Any], Any], kinds: type | tuple[type, ...] = Node
) -> _T:
    """Apply `change` to each direct child of a node, or to each item of a tuple."""
    if not isinstance(tree, Node):
        return cast("_T", _map_value(tree, change, kinds))
    changes = {}
    for name in _FIELDS[type(tree)]:
        old = getattr(tree, name)
        new = _map_value(old, change, kinds)
        if new is not old:
            changes[name] = new
    return cast("_T", replace(cast("Any", tree), **changes) if changes else tree)


def rewrite(tree: _T, change: Callable[[Node], Node]) -> _T:
    """Rebuild a tree from the leaves up. `change` sees each node after its children."""

    def visit(item: Node) -> Node:
        return change(map_children(item, visit))

    return cast("_T", visit(tree)) if isinstance(tree, Node) else map_children(tree, visit)


def substitute(tree: _T, values: Mapping[Var, Expr]) -> _T:
    """Replace references to variables by expressions."""
    return rewrite(tree, lambda item: values.get(item.var, item) if isinstance(item, Ref) else item)


def rename(tree: _T, names: Mapping[Any, Any]) -> _T:
    """Replace variables and labels everywhere: in references, declarations and clauses."""

    def visit(item: Any) -> Any:
        if isinstance(item, Node):
            return map_children(item, visit, (Node, Var, Label))
        return names.get(item, item)

    return map_children(tree, visit, (Node, Var, Label))


def bodies_of(statement: Statement) -> list[Body]:
    return [getattr(statement, name) for name in BODY_FIELDS if hasattr(statement, name)]


def map_bodies(statement: Statement, change: Callable[[Body], Body]) -> Statement:
    """Apply `change` to each list of statements directly inside a statement."""
    changes = {
        name: change(getattr(statement, name)) for name in BODY_FIELDS if hasattr(statement, name)
    }
    return replace(cast("Any", statement), **changes) if changes else statement


def rewrite_statements(body: Body, change: Callable[[Statement], Body]) -> Body:
    """Replace each statement by any number of statements, innermost first."""
    return tuple(
        new
        for old in body
        for new in change(map_bodies(old, lambda inner: rewrite_statements(inner, change)))
    )


def statements_in(body: Body) -> Iterator[Statement]:
    """Every statement, parents first, without the cost of visiting expressions."""
    for statement in body:
        yield statement
        for inner in bodies_of(statement):
            yield from statements_in(inner)
