"""From a framework's arrays to a call on the right device and stream. No framework is imported here."""

import sys
from typing import Any, Protocol

from . import _core
from ._devices import CPU, device_at
from ._errors import ArgumentError, DtypeError

DL_CPU, DL_CUDA, DL_CUDA_PINNED = 1, 2, 3


class Array(Protocol):
    """A NumPy, PyTorch or CuPy array."""

    def __dlpack_device__(self) -> object: ...


def _is_instance(array: object, module: str, name: str) -> bool:
    return isinstance(array, getattr(sys.modules.get(module), name, ()))


def _check_on_host(name: str, array: Any) -> None:
    """No other framework's current stream is known."""
    if not hasattr(array, "__dlpack__"):
        raise DtypeError(f"{name} is a {type(array).__name__}, not an array")
    if array.__dlpack_device__()[0] not in (DL_CPU, DL_CUDA_PINNED):
        raise DtypeError(f"{name} is on a GPU but is not PyTorch's or CuPy's: use their from_dlpack()")


def _export_tensor(name: str, tensor: Any) -> object:
    torch = sys.modules["torch"]
    if tensor.requires_grad and torch.is_grad_enabled():
        raise ArgumentError(f"{name} requires a gradient, which this call would not record: use torch.no_grad()")
    if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
        raise ArgumentError(f"{name} has a forward-mode tangent, which this call would not carry on")
    if tensor.is_neg():
        raise ArgumentError(f"{name} is a negated view: use resolve_neg()")
    try:
        return torch.utils.dlpack.to_dlpack(tensor)
    except (BufferError, RuntimeError) as cause:
        raise DtypeError(f"{name} is not a plain dense tensor: {cause}") from None


class Call:
    """A call that writes to `out`. Entering it takes the device, and leaving it reports a bad index."""

    __slots__ = ("_framework", "_stream", "_stream_handle", "_written", "device")

    def __init__(self, out: Any) -> None:
        ordinal = CPU
        self._framework = None
        self._stream = None
        self._stream_handle = 0
        self._written: list[object] = []
        if _is_instance(out, "torch", "Tensor"):
            if out.is_cuda:
                self._framework = "torch"
                ordinal = out.get_device()
                self._stream = sys.modules["torch"].cuda.current_stream(ordinal)
                self._stream_handle = self._stream.cuda_stream
        elif _is_instance(out, "cupy", "ndarray"):
            self._framework = "cupy"
            ordinal = out.device.id
            self._stream = sys.modules["cupy"].cuda.get_current_stream(ordinal)
            self._stream_handle = self._stream.ptr
        else:
            _check_on_host("the output", out)
        self.device = device_at(ordinal)

    def read(self, name: str, array: Any) -> object:
        """The array's DLPack capsule."""
        if _is_instance(array, "torch", "Tensor"):
            self._check_framework(name, "torch")
            return _export_tensor(name, array)
        if _is_instance(array, "cupy", "ndarray"):
            self._check_framework(name, "cupy")
            return array.__dlpack__(stream=-1, max_version=(1, 0))
        _check_on_host(name, array)
        try:
            return array.__dlpack__(max_version=(1, 0))
        except (BufferError, TypeError) as cause:  # The latter is from a producer older than DLPack 1.
            raise DtypeError(f"{name}: {cause}") from None

    def write(self, name: str, array: Any) -> object:
        if _is_instance(array, "torch", "Tensor"):
            if array.is_inference() and not sys.modules["torch"].is_inference_mode_enabled():
                raise ArgumentError(f"{name} is an inference tensor: use torch.inference_mode(), or a clone")
            self._written.append(array)
        return self.read(name, array)

    def _check_framework(self, name: str, framework: str) -> None:
        """Each framework has its own current stream, and frees memory in the order of that."""
        if self._framework not in (None, framework):
            raise DtypeError(f"{name} is {framework}'s but the output is {self._framework}'s: use its from_dlpack()")

    def __enter__(self) -> _core.Context:
        device = self.device
        device.lock.acquire()
        try:
            device.context.set_stream(self._stream_handle)
        except BaseException:
            device.lock.release()
            raise
        device.stream = self._stream
        return device.context

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if failure is None:
                if self._written:  # Autograd then knows that what it saved of these is out of date.
                    sys.modules["torch"].autograd.graph.increment_version(self._written)
                self.device.context.poll()
        finally:
            self.device.lock.release()
