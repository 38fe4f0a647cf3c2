"""The text of the IR keeps the meaning of the tree."""

import pytest

from f2gpu.ir.expressions import Binary, Const, Index, Intrinsic, Op, Ref, Triplet, Unary, UnaryOp
from f2gpu.ir.printer import format_expr, format_ir
from f2gpu.ir.statements import Assign, Block, Exit, Label
from f2gpu.ir.types import INT32, REAL64, Dim
from f2gpu.ir.variables import Var

A, B, C = (Ref(Var(name, INT32)) for name in "abc")
GRID = Ref(Var("grid", REAL64, (Dim(), Dim())))


def binary(left, op, right):
    return Binary(Op(op), left, right, INT32)


@pytest.mark.parametrize(
    ("expr", "text"),
    [
        (binary(binary(A, "-", B), "-", C), "a - b - c"),
        (binary(A, "-", binary(B, "-", C)), "a - (b - c)"),
        (binary(A, "**", binary(B, "**", C)), "a ** b ** c"),
        (binary(binary(A, "**", B), "**", C), "(a ** b) ** c"),
        (binary(Unary(UnaryOp.NEGATE, A), "**", Const(-2, INT32)), "(-a) ** (-2)"),
        (Unary(UnaryOp.NEGATE, binary(A, "+", B)), "-(a + b)"),
        (Index(GRID, (Triplet(), Triplet(A, None, B))), "grid(:, a::b)"),
        (Intrinsic("sum", (GRID, None, A), REAL64), "sum(grid, -, a)"),
        (Const(0.5, REAL64), "0.5_8"),
    ],
)
def test_expressions(expr, text):
    assert format_expr(expr) == text


def test_namesakes_are_told_apart_and_only_used_labels_show():
    outer = Label("outer")
    inner = Block(Label("inner"), (Assign(A, Ref(Var("a", INT32))), Exit(outer)))
    assert format_ir(Block(outer, (inner,))).splitlines() == [
        "outer: block",
        "  block",
        "    a = a#2",
        "    exit outer",
        "  end block",
        "end block",
    ]
