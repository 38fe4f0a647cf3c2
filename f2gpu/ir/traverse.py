"""Visiting and rebuilding trees of nodes."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields
from operator import is_
from typing import Any, TypeVar, cast

from f2gpu.ir.expressions import Binary, Const, Expr, Ref
from f2gpu.ir.node import Node
from f2gpu.ir.statements import Body, Label, Statement
from f2gpu.ir.variables import Var

Tree = Node | tuple[Any, ...] | None
_T = TypeVar("_T", bound=Tree)
_N = TypeVar("_N")

BODY_FIELDS = ("body", "then", "otherwise")

_RENAMED = (Node, Var, Label)
_NEVER_NODES = ("str", "int", "bool", "Span", "Type", "Op", "UnaryOp", "Component")


class _Layout:
    """The names of the fields of one class of node."""

    def __init__(self, cls: Any) -> None:
        self.names = tuple(item.name for item in fields(cls))
        kept = (item.name for item in fields(cls) if item.type not in _NEVER_NODES)
        # Those that can hold a node, a variable or a label.
        self.parts = () if cls is Const else tuple(name for name in kept if name != "span")
        self.bodies = tuple(name for name in BODY_FIELDS if name in self.names)


class _Layouts(dict[type, _Layout]):
    def __missing__(self, cls: type) -> _Layout:
        self[cls] = _Layout(cls)
        return self[cls]


_LAYOUTS = _Layouts()


def with_fields(old: _N, changes: Mapping[str, Any]) -> _N:
    """`dataclasses.replace`, at a fraction of its cost."""
    new = object.__new__(type(old))
    for name in _LAYOUTS[type(old)].names:
        setattr(new, name, changes[name] if name in changes else getattr(old, name))
    return new


def children(parent: Node) -> list[Node]:
    found: list[Node] = []
    for name in _LAYOUTS[type(parent)].parts:
        value = getattr(parent, name)
        if type(value) is tuple:
            found += [item for item in value if isinstance(item, Node)]
        elif isinstance(value, Node):
            found.append(value)
    return found


def operands_of(statement: Statement) -> tuple[Node, ...]:
    """A statement's own parts, without the statements inside it."""
    return tuple([child for child in children(statement) if not isinstance(child, Statement)])


def _gather(items: Iterable[Any], found: list[Node]) -> list[Node]:
    for item in items:
        kind = type(item)
        if kind is Ref or kind is Const:
            found.append(item)
        elif kind is Binary:
            found.append(item)
            _gather((item.left, item.right), found)
        elif isinstance(item, Statement):
            found.append(item)
            try:
                found += item._descendants
            except AttributeError:
                item._descendants = tuple(_gather(children(item), []))
                found += item._descendants
        elif isinstance(item, Node):
            found.append(item)
            _gather(children(item), found)
    return found


def walk(tree: Tree) -> list[Node]:
    """Every node, parents first, in source order."""
    return _gather(tree if type(tree) is tuple else (tree,), [])


def find(tree: Tree, kind: type[_N]) -> Iterator[_N]:
    return iter([item for item in walk(tree) if isinstance(item, kind)])


def contains(tree: Tree, *kinds: type[Node]) -> bool:
    return not set(map(type, walk(tree))).isdisjoint(kinds)


def variables_in(tree: Tree) -> dict[Var, None]:
    """The variables that a tree refers to, as an ordered set."""
    if type(tree) is Ref:
        return {tree.var: None}
    return {item.var: None for item in walk(tree) if type(item) is Ref}


def _map_items(items: Any, change: Callable[[Any], Any], kinds: type | tuple[type, ...]) -> Any:
    new = tuple([change(item) if isinstance(item, kinds) else item for item in items])
    return items if all(map(is_, new, items)) else new


def map_children(
    tree: _T, change: Callable[[Any], Any], kinds: type | tuple[type, ...] = Node
) -> _T:
    """Apply `change` to each direct child of a node, or to each item of a tuple."""
    if not isinstance(tree, Node):
        return cast("_T", tree and _map_items(tree, change, kinds))
    changes = {}
    for name in _LAYOUTS[type(tree)].parts:
        old = getattr(tree, name)
        if isinstance(old, kinds):
            new = change(old)
        elif old and type(old) is tuple:
            new = _map_items(old, change, kinds)
        else:
            continue
        if new is not old:
            changes[name] = new
    return with_fields(tree, changes) if changes else tree


def rewrite(tree: _T, change: Callable[[Node], Node]) -> _T:
    """Rebuild a tree from the leaves up. `change` sees each node after its children."""

    def visit(item: Node) -> Node:
        return change(map_children(item, visit))

    return cast("_T", visit(tree)) if isinstance(tree, Node) else map_children(tree, visit)


def substitute(tree: _T, values: Mapping[Var, Expr]) -> _T:
    """Replace references to variables by expressions."""
    if not values:
        return tree
    return rewrite(tree, lambda item: values.get(item.var, item) if isinstance(item, Ref) else item)


def rename(tree: _T, names: Mapping[Any, Any]) -> _T:
    """Replace variables and labels everywhere: in references, declarations and clauses."""

    def visit(item: Any) -> Any:
        if type(item) is Ref:
            return Ref(names[item.var]) if item.var in names else item
        if isinstance(item, Node):
            return map_children(item, visit, _RENAMED)
        return names.get(item, item)

    return map_children(tree, visit, _RENAMED) if names else tree


def bodies_of(statement: Statement) -> list[Body]:
    names = _LAYOUTS[type(statement)].bodies
    return [getattr(statement, name) for name in names] if names else []


def map_bodies(statement: Statement, change: Callable[[Body], Body]) -> Statement:
    """Apply `change` to each list of statements directly inside a statement."""
    changes = {}
    for name in _LAYOUTS[type(statement)].bodies:
        old = getattr(statement, name)
        new = change(old)
        if len(new) != len(old) or not all(map(is_, new, old)):
            changes[name] = new
    return with_fields(statement, changes) if changes else statement


def rewrite_statements(body: Body, change: Callable[[Statement], Body]) -> Body:
    """Replace each statement by any number of statements, innermost first."""
    return tuple(
        new
        for old in body
        for new in change(map_bodies(old, lambda inner: rewrite_statements(inner, change)))
    )


def statements_in(body: Body) -> Iterator[Statement]:
    """Every statement, parents first, without the cost of visiting expressions."""
    pending = list(reversed(body))
    while pending:
        statement = pending.pop()
        yield statement
        for name in reversed(_LAYOUTS[type(statement)].bodies):
            pending += reversed(getattr(statement, name))
