"""From a framework's arrays to a call on the right device and stream. No framework is imported here."""

import sys
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, partial
from typing import Any, Protocol

from . import _core, _tensors
from ._devices import CPU, device_at
from ._errors import ArgumentError, DtypeError

DL_CPU, DL_CUDA, DL_CUDA_PINNED = 1, 2, 3

# A math mode that replaces the device's own for this thread's calls.
imposed_math: ContextVar[int | None] = ContextVar("imposed_math", default=None)


class Array(Protocol):
    """A NumPy, PyTorch or CuPy array."""

    def __dlpack_device__(self) -> object: ...


def is_tensor(array: object) -> bool:
    return isinstance(array, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_cupy(array: object) -> bool:
    return isinstance(array, getattr(sys.modules.get("cupy"), "ndarray", ()))


def check_on_host(name: str, array: Any) -> None:
    """Only PyTorch's and CuPy's arrays may be on a GPU, because no other framework's current stream is known."""
    if not hasattr(array, "__dlpack__"):
        raise DtypeError(f"{name} is a {type(array).__name__}, not an array")
    if array.__dlpack_device__()[0] not in (DL_CPU, DL_CUDA_PINNED):
        raise DtypeError(f"{name} is on a GPU but is not PyTorch's or CuPy's: use their from_dlpack()")


def _export_from_host(name: str, array: Any, is_output: bool) -> object:
    check_on_host(name, array)
    try:
        capsule = array.__dlpack__(max_version=(1, 0), copy=False if is_output else None)
    except (BufferError, TypeError) as cause:  # The latter is from a producer older than DLPack 1.
        raise DtypeError(f"{name}: {cause}") from None
    if is_output and not _core.shares_for_writing(capsule):
        raise ArgumentError(f"{name} is read-only: its library does not share it for writing")
    return capsule


def _check_framework(name: str, framework: str, of_output: str | None) -> None:
    """Frameworks cannot be mixed on a GPU: each has its own current stream, and frees memory in that order."""
    if of_output not in (None, framework):
        raise DtypeError(f"{name} is {framework}'s but the output is {of_output}'s: use its from_dlpack()")


def _export(framework: str | None, in_operator: bool, name: str, array: Any, is_output: bool, written: Any) -> object:
    """The array's DLPack capsule. `framework` is that of an output on a GPU."""
    if is_tensor(array):
        _check_framework(name, "torch", framework)
        if not in_operator:
            _tensors.check_not_traced()
            _tensors.check_no_derivative(name, array)
        if is_output:
            written.append(array)
        return _tensors.export(name, array, is_output)
    if is_cupy(array):
        _check_framework(name, "cupy", framework)
        return array.__dlpack__(stream=-1, max_version=(1, 0))
    return _export_from_host(name, array, is_output)


@cache
def _importer(framework: str | None, in_operator: bool, has_shortcut: bool, may_require_grad: bool) -> _core.Importer:
    shortcut = _tensors.plain_tensors(may_require_grad) if has_shortcut else None
    return _core.Importer(partial(_export, framework, in_operator), _tensors.mark_written, shortcut)


def ordinal_of(out: Any, name: str = "the output") -> int:
    """The device that a call with this output runs on."""
    if is_tensor(out):
        return int(out.get_device()) if out.is_cuda else CPU  # A tensor without memory may name no GPU.
    if is_cupy(out):
        return int(out.device.id)
    check_on_host(name, out)
    return CPU


def _run(in_operator: bool, function: Callable[..., Any], out: Any, *arguments: object) -> Any:
    """Calls a function of `_core` on the device and the current stream of `out`, and then reports a bad index.

    Inside one of PyTorch's operators, autograd and tracers have seen the call, so it is not refused for their sake.
    """
    framework, stream, new_storage = None, 0, None
    torch = sys.modules.get("torch")
    if torch and isinstance(out, torch.Tensor):
        ordinal = out.get_device() if out.is_cuda else CPU
        if ordinal >= 0:
            framework = "torch"
            stream = torch._C._cuda_getCurrentRawStream(ordinal)  # A Stream object would take microseconds.
            new_storage = _tensors.storage_maker(ordinal)
        elif out.is_cuda:  # Only a tensor without memory names no GPU, and this refuses it.
            _tensors.export("out", out, True)
        if in_operator:
            importer = _importer(framework, True, True, True)
        elif _tensors.plain_tensors(True).is_eager():  # One quick test stands for the two below.
            importer = _importer(framework, False, True, not torch.is_grad_enabled())
        else:
            _tensors.check_not_traced()
            importer = _importer(framework, False, not _tensors.may_have_tangents(), not torch.is_grad_enabled())
    else:
        ordinal = ordinal_of(out)
        if ordinal >= 0:
            framework = "cupy"
            stream = sys.modules["cupy"].cuda.get_current_stream(ordinal).ptr
        importer = _importer(framework, False, False, False)

    device = device_at(ordinal)
    context, math = device.context, imposed_math.get()
    with device.lock:
        context.use_stream(stream, new_storage)
        if math is None:
            result = function(context, importer, *arguments)
        else:
            own_math = context.math()
            try:
                context.set_math(math)
                result = function(context, importer, *arguments)
            finally:
                context.set_math(own_math)
        context.poll()
    return result


run: Callable[..., Any] = partial(_run, False)
run_in_operator: Callable[..., Any] = partial(_run, True)
