"""What holds only on a GPU. Streams are kept busy first, so that work on any other would run too early."""

import gc

import numpy as np
import pytest

import cumat

pytestmark = pytest.mark.usefixtures("gpu")


def test_calls_follow_pytorchs_current_stream():
    torch = pytest.importorskip("torch")
    a, out = torch.zeros(4, 8, 8, device="cuda"), torch.zeros(8, 8, device="cuda")
    cumat.batch_sum(a, out)
    for value in (1, 2, 3):
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(100_000_000)
            a.fill_(value)
            cumat.batch_sum(a, out)
            assert out.min().item() == 4 * value


def test_calls_follow_cupys_current_stream_which_may_then_be_dropped():
    cupy = pytest.importorskip("cupy")
    a, out, large = cupy.zeros((4, 8, 8)), cupy.zeros((8, 8)), cupy.ones((8192, 8192))
    for value in (1, 2, 3):
        cupy.cuda.Device().synchronize()
        with cupy.cuda.Stream(non_blocking=True):
            large @ large
            a.fill(value)
            cumat.batch_sum(a, out)
            assert out.min().get() == 4 * value
        gc.collect()


def test_pytorch_can_capture_an_embeddings_step():
    torch = pytest.importorskip("torch")
    from cumat.torch import Embedding

    embedding, words = Embedding(10, 32, device="cuda"), torch.zeros(5000, dtype=torch.int64, device="cuda")
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        embedding(words).sum().backward()
    with torch.cuda.graph(graph, stream=stream):
        embedding(words).sum().backward()
    words.fill_(3)
    graph.replay()
    graph.replay()
    embedding(words.fill_(4))
    assert embedding.weight.grad[:5, 31].tolist() == [5000, 0, 0, 10000, 0]


def test_devices_and_frameworks_do_not_mix():
    torch, cupy = pytest.importorskip("torch"), pytest.importorskip("cupy")
    out = torch.zeros(2, 2, device="cuda", dtype=torch.float64)
    with pytest.raises(ValueError, match="^a: the tensor is on cpu but the context is on cuda:0"):
        cumat.batch_sum(np.ones((2, 2)), out)
    with pytest.raises(ValueError, match="^a: the tensor is on cuda:0 but the context is on cpu"):
        cumat.batch_sum(out, np.ones((2, 2)))
    with pytest.raises(TypeError, match="a is cupy's but the output is torch's"):
        cumat.batch_sum(cupy.ones((2, 2)), out)
    with pytest.raises(ValueError, match="s is on cpu but out is on cuda:0"):
        cumat.sparse_dense_mul(cumat.Sparse.from_csr([], [], [0, 0, 0], (2, 2)), out.clone(), out)
