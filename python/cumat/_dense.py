"""Products, sums over a batch, selections and updates."""

from collections.abc import Sequence
from typing import TypeVar

from ._call import Array, Call
from ._errors import ArgumentError

Out = TypeVar("Out", bound=Array)


def gemm(a: Array, b: Array, out: Out, *, alpha: float = 1, beta: float = 0) -> Out:
    """out[i] = alpha * a[i] @ b[i] + beta * out[i], for one product or a batch. A single matrix serves every item."""
    call = Call(out)
    with call as context:
        context.gemm(call.read("a", a), call.read("b", b), call.write("out", out), alpha, beta)
    return out


def gemm_list(
    a: Sequence[Array], b: Sequence[Array], out: Sequence[Array], *, alpha: float = 1, beta: float = 0
) -> None:
    """The same for lists of matrices, whose shapes may differ from item to item."""
    if not len(a) == len(b) == len(out):
        raise ArgumentError(f"a, b and out have {len(a)}, {len(b)} and {len(out)} arrays")
    if len(out) == 0:
        return
    call = Call(out[0])
    with call as context:
        lefts, rights = [call.read("a", x) for x in a], [call.read("b", x) for x in b]
        context.gemm_list(lefts, rights, [call.write("out", x) for x in out], alpha, beta)


def gemm_reduce(a: Array, b: Array, out: Out, *, alpha: float = 1, beta: float = 0) -> Out:
    """out = alpha * sum(a[i] @ b[i]) + beta * out, with no temporary the size of the batch."""
    call = Call(out)
    with call as context:
        context.gemm_reduce(call.read("a", a), call.read("b", b), call.write("out", out), alpha, beta)
    return out


def gemm_reduce_list(a: Sequence[Array], b: Sequence[Array], out: Out, *, alpha: float = 1, beta: float = 0) -> Out:
    """The same for lists of matrices, whose inner size may differ from item to item."""
    if len(a) != len(b):
        raise ArgumentError(f"a and b have {len(a)} and {len(b)} arrays")
    call = Call(out)
    with call as context:
        lefts, rights = [call.read("a", x) for x in a], [call.read("b", x) for x in b]
        context.gemm_reduce_list(lefts, rights, call.write("out", out), alpha, beta)
    return out


def batch_sum(a: Array, out: Out, *, alpha: float = 1, beta: float = 0) -> Out:
    """out = alpha * sum(a[i]) + beta * out, for a batch of matrices."""
    call = Call(out)
    with call as context:
        context.batch_sum(call.read("a", a), call.write("out", out), alpha, beta)
    return out


def select_rows(table: Array, index: Array, out: Out) -> Out:
    """out[i] = table[index[i]]. An index of -1 means none, and gives zeros."""
    call = Call(out)
    with call as context:
        context.select_rows(call.read("table", table), call.read("index", index), call.write("out", out))
    return out


def select_cols(table: Array, index: Array, out: Out) -> Out:
    """out[:, j] = table[:, index[j]]"""
    call = Call(out)
    with call as context:
        context.select_cols(call.read("table", table), call.read("index", index), call.write("out", out))
    return out


def update_rows(
    rows: Array, index: Array, table: Out, *, alpha: float = 1, keep: float = 1, atomic: bool = False
) -> Out:
    """table[index[i]] = alpha * rows[i] + keep * table[index[i]], for i = 0, 1, ... An index of -1 is skipped.

    The bits are those of that loop on every device, unless `atomic` allows any order.
    """
    call = Call(table)
    with call as context:
        context.update_rows(
            call.read("rows", rows), call.read("index", index), call.write("table", table), alpha, keep, bool(atomic)
        )
    return table


def update_cols(cols: Array, index: Array, table: Out, *, alpha: float = 1, keep: float = 1) -> Out:
    """table[:, index[j]] = alpha * cols[:, j] + keep * table[:, index[j]], for j = 0, 1, ..."""
    call = Call(table)
    with call as context:
        context.update_cols(call.read("cols", cols), call.read("index", index), call.write("table", table), alpha, keep)
    return table
