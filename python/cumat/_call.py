"""From a framework's arrays to a call on the right device and stream. No framework is imported here."""

import sys
from typing import Any, Protocol

from . import _core
from ._devices import CPU, device_at
from ._errors import ArgumentError, DtypeError


class Array(Protocol):
    """A NumPy, PyTorch or CuPy array."""

    def __dlpack_device__(self) -> object: ...


def _is_instance(array: object, module: str, name: str) -> bool:
    return isinstance(array, getattr(sys.modules.get(module), name, ()))


class Call:
    """A call that writes to `out`. Entering it takes the device, and leaving it reports a bad index."""

    __slots__ = ("_framework", "_stream", "_stream_handle", "_written", "device")

    def __init__(self, out: Any) -> None:
        ordinal = CPU
        self._framework = None
        self._stream = None
        self._stream_handle = 0
        self._written: list[object] = []
        if _is_instance(out, "torch", "Tensor") and out.is_cuda:
            self._framework = "torch"
            ordinal = out.get_device()
            self._stream = sys.modules["torch"].cuda.current_stream(ordinal)
            self._stream_handle = self._stream.cuda_stream
        elif _is_instance(out, "cupy", "ndarray"):
            self._framework = "cupy"
            ordinal = out.device.id
            self._stream = sys.modules["cupy"].cuda.get_current_stream(ordinal)
            self._stream_handle = self._stream.ptr
        self.device = device_at(ordinal)

    def read(self, name: str, array: Any) -> object:
        """The array's DLPack capsule."""
        if _is_instance(array, "torch", "Tensor"):
            torch = sys.modules["torch"]
            if array.requires_grad and torch.is_grad_enabled():
                raise ArgumentError(
                    f"{name} requires a gradient, which this call would not record: use torch.no_grad()"
                )
            if array.is_neg():
                raise ArgumentError(f"{name} is a negated view: use resolve_neg()")
            self._check_framework(name, "torch")
            return torch.utils.dlpack.to_dlpack(array)
        if _is_instance(array, "cupy", "ndarray"):
            self._check_framework(name, "cupy")
            return array.__dlpack__(stream=-1, max_version=(1, 0))
        if not hasattr(array, "__dlpack__"):
            raise DtypeError(f"{name} is a {type(array).__name__}, not an array")
        try:
            return array.__dlpack__(max_version=(1, 0))
        except BufferError as cause:
            raise DtypeError(f"{name}: {cause}") from None

    def write(self, name: str, array: Array) -> object:
        if _is_instance(array, "torch", "Tensor"):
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
