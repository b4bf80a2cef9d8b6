"""cumat.torch.portable(). test_opinfo.py compares its single operators with PyTorch's."""

import copy
import functools
import json
import os
import subprocess
import sys

import pytest

import cumat

torch = pytest.importorskip("torch")

import models  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402

from cumat.torch import portable  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")
each_run = pytest.mark.parametrize("run", models.RUNS, ids="-".join)


@functools.cache
def checksum_on_the_cpu(run):
    return models.portable_checksum(*run, "cpu")


@each_run
def test_training_has_the_cpus_bits_with_the_foreach_optimisers(device, run):
    assert models.portable_checksum(*run, device, foreach=True) == checksum_on_the_cpu(run)


def test_the_bits_do_not_depend_on_threads_or_instruction_sets():
    threads = str(torch.get_num_threads() + 2)
    others = {"ATEN_CPU_CAPABILITY": "default", "CUMAT_SIMD": "none", "OMP_NUM_THREADS": threads, "CUMAT_THREADS": "3"}
    ended = subprocess.run([sys.executable, models.__file__], env=os.environ | others, capture_output=True, timeout=600)
    assert ended.returncode == 0, ended.stderr.decode()
    expected = {" ".join(run): checksum_on_the_cpu(run) for run in models.RUNS}
    assert json.loads(ended.stdout) == expected
    assert len(set(expected.values())) == len(expected)


@each_run
def test_training_is_close_to_plain_pytorchs(device, run):
    torch.manual_seed(1)
    plain = models.MODELS[run[0]](dropout=0)
    ours, start = copy.deepcopy(plain), torch.nn.utils.parameters_to_vector(plain.parameters()).to(device)
    expected = models.train(plain, *run[1:], device)
    with portable():
        losses = models.train(ours, *run[1:], device)
    tolerance = 1e-4 if run[2] == "f32" else 0.1
    assert losses == pytest.approx(expected, rel=tolerance / 10)
    our_step, their_step = (torch.nn.utils.parameters_to_vector(each.parameters()) - start for each in (ours, plain))
    assert (our_step - their_step).norm() < tolerance * their_step.norm()


def test_arithmetic_is_rounded_after_each_operation(device):
    torch.manual_seed(1)
    a, b = torch.randn(2, 1000)
    x, y, third = a.numpy(), b.numpy(), a.numpy().dtype.type(0.3)
    with portable():
        a, b = a.to(device), b.to(device)
        results = a.add(b, alpha=0.3), a / 0.3, a.addcmul(a, b, value=0.3), a.abs().sqrt()
    for got, expected in zip(results, [x + third * y, x / third, x + third * x * y, abs(x) ** 0.5], strict=True):
        assert got.tolist() == expected.tolist()


def test_of_repeated_writes_the_last_one_stays(device):
    table, index = torch.zeros(3, dtype=torch.int64, device=device), torch.arange(3000, device=device)
    with portable():
        table[index % 2 - 1] = index
    assert table.tolist() == [2999, 0, 2998]


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("aten.sin", torch.sin),
        ("aten.cumsum", lambda x: x.cumsum(0)),
        ("aten.convolution", lambda x: torch.conv1d(x[None], x[None])),
        ("aten.pow.Tensor_Tensor", lambda x: x**x),
        ("aten.erf", lambda x: x.long().erf()),
        ("aten.topk", lambda x: x.long().topk(1)),
        ("aten.mul.*complex", lambda x: x.cfloat() * x),
        ("aten.max.dim_max", lambda x: torch.max(x, 0, out=(x.new_empty(2), x.new_empty(2).long()))),
        ("aten.exponential_", lambda x: x.exponential_()),
    ],
)
def test_any_other_operator_raises_with_its_name(device, name, call):
    x = torch.ones(2, 2, device=device)
    with pytest.raises(cumat.NotPortableError, match=name), portable():
        call(x)
    assert x.tolist() == [[1, 1], [1, 1]]
    call(x)


def test_another_librarys_operator_runs_only_if_it_has_no_tensor():
    library = torch.library.Library("other", "DEF")
    library.define("version() -> int")
    library.define("same(Tensor x) -> Tensor")
    library.impl("version", lambda: 7, "CompositeExplicitAutograd")
    library.impl("same", torch.clone, "CompositeExplicitAutograd")
    with portable():
        assert torch.ops.other.version() == 7
        with pytest.raises(cumat.NotPortableError, match="other.same"):
            torch.ops.other.same(torch.ones(1))


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_forward_pass_inside_a_backward_pass_is_refused(reentrant):
    x = torch.ones(3, requires_grad=True)
    with pytest.raises(cumat.NotPortableError, match="checkpoints"), portable():
        checkpoint(torch.tanh, x, use_reentrant=reentrant).sum().backward()


@pytest.mark.parametrize("is_warm", [False, True])
def test_compiled_code_does_not_escape_the_mode(is_warm):
    def backend(graph, example_inputs):  # Like generated code, its result calls no operator.
        return lambda x: (x,)

    torch.compiler.reset()
    compiled, x = torch.compile(lambda x: x.sin(), backend=backend), torch.ones(2)
    if is_warm:
        assert compiled(x) is x
    with pytest.raises(cumat.NotPortableError, match="aten.sin"), portable():
        compiled(x)


def test_inference_mode_gives_the_same_bits(device):
    torch.manual_seed(1)
    model = models.Gpt2(dropout=0).to(device)
    with portable():
        expected = model().item()
        with torch.inference_mode():
            assert model().item() == expected


def test_random_numbers_follow_the_seed_and_their_distributions(device):
    def draw(on):
        torch.manual_seed(5)
        with portable():
            return [
                torch.rand(10000, device=on),
                torch.randn(10000, device=on),
                torch.randint(2, 5, (10000,), device=on),
                torch.nn.functional.dropout(torch.ones(10000, device=on), 0.2),
                torch.empty(10000, dtype=torch.bfloat16, device=on).uniform_(),
                torch.randperm(10000, device=on),
                torch.rand(10000, device=on),
            ]

    uniform, normal, integers, dropped, rounded, order, again = drawn = [each.cpu() for each in draw(device)]
    assert all(map(torch.equal, drawn, draw("cpu")))
    moments = [uniform.mean(), normal.mean(), normal.std(), integers.float().mean(), dropped.mean()]
    assert [float(each) for each in moments] == pytest.approx([0.5, 0, 1, 3, 1], abs=0.03)
    assert (integers.unique().tolist(), dropped.unique().tolist()) == ([2, 3, 4], [0, 1.25])
    assert rounded.max() < 1 and not torch.equal(uniform, again)
    assert order.tolist() != order.sort().values.tolist() == list(range(10000))


def test_a_data_loader_shuffles_inside_the_mode():
    with portable():
        batches = list(torch.utils.data.DataLoader(torch.arange(20), batch_size=8, shuffle=True))
    assert torch.cat(batches).tolist() != sorted(torch.cat(batches).tolist()) == list(range(20))


def test_autocast_has_one_policy(device):
    x = torch.ones(2, 2, device=device)
    with portable(), torch.autocast(device, torch.bfloat16):
        low = x @ x
        assert {low.dtype, low.tanh().dtype, cumat.torch.matmul(x, x).dtype} == {torch.bfloat16}
        assert {low.softmax(0).dtype, low.sum().dtype, (low**2).dtype, (low + x).dtype} == {torch.float32}
        assert torch.is_autocast_enabled(device)


def test_the_mode_has_portable_tensor_products_and_leaves_the_devices_setting_alone(device):
    torch.manual_seed(1)
    a = torch.randn(64, 64).to(device, torch.bfloat16)

    def product():
        return cumat.gemm(a, a, a.new_empty(64, 64, dtype=torch.float32))

    try:
        cumat.set_math("portable-tensor", device)
        on_tensor_cores = product()
        cumat.set_math("portable", device)
        with portable():
            assert torch.equal(product(), on_tensor_cores)
        assert not torch.equal(product(), on_tensor_cores)
    finally:
        cumat.set_math("default", device)


@pytest.mark.parametrize("name", ["RAdam", "NAdam", "ASGD", "Adamax"])
def test_an_optimiser_takes_one_form_whichever_pytorch_would_choose(monkeypatch, device, name):
    def train(on):
        with portable():
            torch.manual_seed(1)
            weight = torch.randn(500, device=on, requires_grad=True)
            optimiser = getattr(torch.optim, name)([weight], lr=0.1, weight_decay=0.1)
            for _ in range(8):
                weight.grad = torch.randn_like(weight)
                optimiser.step()
            assert optimiser.param_groups[0]["foreach"] is None
        return weight.tolist()

    expected = train("cpu")
    module = sys.modules[getattr(torch.optim, name).__module__]
    monkeypatch.setattr(module, "_default_to_fused_or_foreach", lambda *_, **__: (False, True))  # As on a GPU.
    assert train(device) == expected


def test_a_step_that_raises_leaves_the_optimisers_settings_alone():
    optimiser = torch.optim.SGD([torch.ones(1, requires_grad=True)])
    with pytest.raises(cumat.NotPortableError), portable():
        optimiser.step(lambda: torch.ones(1).sin())
    assert optimiser.param_groups[0]["foreach"] is None


def test_a_direct_call_in_a_backward_pass_is_portable(device):
    torch.manual_seed(1)
    a, products = torch.randn(64, 64).to(device, torch.bfloat16), []
    x = torch.ones(1, device=device, requires_grad=True)
    x.register_hook(lambda _: products.append(cumat.gemm(a, a, a.new_empty(64, 64, dtype=torch.float32))))
    with portable():
        (2 * x).sum().backward()
        assert torch.equal(products[0], cumat.gemm(a, a, torch.empty_like(products[0])))


@pytest.mark.parametrize("call", [torch.Tensor.coalesce, torch.floor])
def test_repeated_sparse_entries_are_not_added_up_by_pytorch(call):
    with torch.inference_mode():
        repeated = torch.sparse_coo_tensor([[0, 0]], [0.6, 0.6], (2,), check_invariants=True)
        with pytest.raises(cumat.NotPortableError, match="repeated entries"), portable():
            call(repeated)


def test_the_extremes_of_two_tensors_work_in_inference_mode():
    with portable(), torch.inference_mode():
        a, b = torch.tensor([1.0, 5]), torch.tensor([3.0, 2])
        assert (torch.max(a, b).tolist(), torch.min(a, b).tolist()) == ([3, 5], [1, 2])


def test_a_sum_into_a_wider_out_is_not_rounded_to_the_inputs_type():
    with portable():
        assert torch.sum(torch.ones(257, dtype=torch.bfloat16), 0, out=torch.empty(())).item() == 257


def test_random_integers_must_fit_their_type():
    with portable():
        assert torch.randint(127, 128, (2,), dtype=torch.int8).tolist() == [127, 127]
        with pytest.raises(cumat.ArgumentError, match="int8 cannot hold"):
            torch.randint(129, (2,), dtype=torch.int8)
