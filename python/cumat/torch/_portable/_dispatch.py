"""Sends each operator to its route, lets an exact one pass, decomposes a composite, and refuses any other."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from ..._call import imposed_math
from ..._devices import MATH_MODES
from ..._errors import NotPortableError
from ._routes import EXACT, EXACT_ON_INTEGERS, ROUTES

_TAKE_SPARSE_TENSORS = ("mm", "addmm", "_sparse_addmm")
# These first add up the repeated entries of a COO tensor, in an order that depends on the device.
_COALESCE = ("coalesce", "floor", "ceil", "trunc", "isnan", "isinf", "signbit", "any")


@contextmanager
def portable_math() -> Iterator[None]:
    token = imposed_math.set(MATH_MODES.index("portable-tensor"))
    try:
        yield
    finally:
        imposed_math.reset(token)


def leaves(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, list | tuple):
            yield from value
        else:
            yield value


def _is_floating(value: object) -> bool:
    dtype = value.dtype if isinstance(value, Tensor) else value
    return dtype.is_floating_point or dtype.is_complex if isinstance(dtype, torch.dtype) else isinstance(value, float)


@cache
def _name_of(operator: Any) -> tuple[str, bool]:
    """The name in the tables, and whether this is its in-place form."""
    name = operator.overloadpacket.__name__
    is_in_place = name.endswith("_") and not name.endswith("__")
    return name[:-1] if is_in_place and name not in ROUTES else name, is_in_place


def _refusal(operator: Any, reason: str) -> NotPortableError:
    return NotPortableError(f"cumat.torch.portable() cannot run {operator}: {reason}")


def _is_recomputing() -> bool:
    """Whether a backward pass records new operations. `_forms` is not in force there."""
    return torch.is_grad_enabled() and torch._C._current_graph_task_id() != -1


def _run_route(operator: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    name, is_in_place = _name_of(operator)
    if any(argument.is_out and argument.name != "out" for argument in operator._schema.arguments):
        raise _refusal(operator, "only its form without out is covered")
    out = args[0] if is_in_place else kwargs.get("out")
    if name in ("sum", "mean") and out is not None and kwargs.get("dtype") is None:
        kwargs = {**kwargs, "dtype": out.dtype}  # As in PyTorch, the result is not rounded to the input's type first.
    result = ROUTES[name](*args, **{key: value for key, value in kwargs.items() if key != "out"})
    if result is NotImplemented:
        raise _refusal(operator, "it has no portable form for these arguments")
    if out is None:
        return result
    if not torch.can_cast(result.dtype, out.dtype):
        raise _refusal(operator, f"its result is {result.dtype}, which cannot be stored as {out.dtype}")
    return (out if is_in_place else out.resize_(result.shape)).copy_(result)


class PortableOperators(TorchDispatchMode):
    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if _is_recomputing():
            raise _refusal(func, "activation checkpoints and create_graph=True are not covered")
        with portable_math():  # PyTorch can carry a mode to another thread.
            return self._run(func, args, kwargs or {})

    def _run(self, operator: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        if operator.namespace in ("cumat", "profiler", "prim"):
            return operator(*args, **kwargs)
        if operator.namespace != "aten":
            if "Tensor" not in str(operator._schema):  # Such as the one by which torchvision asks for its version.
                return operator(*args, **kwargs)
            raise _refusal(operator, "it is not one of PyTorch's own operators")
        name, _ = _name_of(operator)
        if name in _COALESCE and args[0].is_sparse and not args[0].is_coalesced() and _is_floating(args[0]):
            raise _refusal(operator, "it would add up the repeated entries of a sparse tensor")
        if name in EXACT or operator.is_view:
            return operator(*args, **kwargs)
        if name.startswith("_foreach_"):
            return self._run_for_each(operator, args, kwargs)

        values = list(leaves([*args, *kwargs.values()]))
        may_be_exact = name in EXACT_ON_INTEGERS or torch.Tag.pointwise in operator.tags
        if may_be_exact and not any(map(_is_floating, values)):
            result = operator(*args, **kwargs)
            if not any(map(_is_floating, leaves([result]))):
                return result
        if name in ROUTES:
            for tensor in (value for value in values if isinstance(value, Tensor)):
                if tensor.is_meta:  # It has no bits.
                    return operator(*args, **kwargs)
                if tensor.is_complex() or (tensor.layout != torch.strided and name not in _TAKE_SPARSE_TENSORS):
                    raise _refusal(operator, "an argument is complex or sparse")
            return _run_route(operator, args, kwargs)
        result = self._decompose(operator, args, kwargs)
        if result is NotImplemented:
            raise _refusal(operator, "it is neither exact on every device nor computed by libcumat")
        return result

    def _decompose(self, operator: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """Autograd expands a composite operator before it gets here, except in inference mode."""
        with self:
            return operator.decompose(*args, **kwargs)

    def _run_for_each(self, operator: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """PyTorch may take these on a GPU and single operators on the CPU, so both must give the same bits."""
        name = operator.overloadpacket.__name__.removeprefix("_foreach_")
        if name == "norm":
            name, kwargs = "linalg_vector_norm", {**kwargs, "dtype": args[2] if len(args) > 2 else kwargs.get("dtype")}
            args = args[:2]
        single = getattr(torch.ops.aten, name, None)
        if single is None or "out" in kwargs:
            raise _refusal(operator, "it has no form for a single tensor")
        results = []
        with self:
            for i in range(len(next(each for each in args if isinstance(each, list | tuple)))):
                items = [each[i] if isinstance(each, list | tuple) else each for each in args]
                if name.startswith("addc") and len(items) == 4:  # The single form takes its scalar by keyword.
                    scalar = items.pop()
                    kwargs = {"value": scalar[i].item() if isinstance(scalar, Tensor) else scalar}
                results.append(single(*items, **kwargs))
        return None if name.endswith("_") else results
