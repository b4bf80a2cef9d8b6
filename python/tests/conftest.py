"""Tests that take `arrays` run on each framework and device that is present."""

import os
from dataclasses import dataclass

import numpy as np
import pytest

import cumat


def need_gpu():
    if cumat.gpu_count() == 0:
        (pytest.fail if os.environ.get("CUMAT_REQUIRE_GPU") == "1" else pytest.skip)("no GPU")


@dataclass
class Arrays:
    framework: str
    device: str

    def of(self, array):
        """A copy of a NumPy array."""
        if self.framework == "torch":
            return pytest.importorskip("torch").tensor(array, device=self.device)
        return pytest.importorskip(self.framework).array(array)

    def to_numpy(self, array):
        return array.cpu().numpy() if self.framework == "torch" else array.get() if self.device != "cpu" else array

    def from_dlpack(self, source):
        return pytest.importorskip(self.framework).from_dlpack(source)

    def expect(self, array, expected):
        np.testing.assert_array_equal(self.to_numpy(array), expected)


@pytest.fixture(params=["numpy-cpu", "torch-cpu", "torch-cuda", "cupy-cuda"])
def arrays(request):
    chosen = Arrays(*request.param.split("-"))
    if chosen.device == "cuda":
        need_gpu()
    yield chosen
    cumat.synchronize()


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        need_gpu()
    yield request.param
    cumat.synchronize()


@pytest.fixture
def gpu():
    need_gpu()


@pytest.fixture
def integers():
    """Small whole numbers, whose sums and products are exact in any order."""
    generator = np.random.default_rng(1)
    return lambda *shape, dtype=np.float32: generator.integers(-3, 4, shape).astype(dtype)
