"""Times cumat.torch beside PyTorch on a GPU, on the f32 shapes of the benchmark's row updates.

Usage: python bench/pytorch.py bench/results/h100.tsv
"""

import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from torch import Tensor

import cumat.torch

RUNS = 21
Task = Callable[[], object]


def shapes(results: Path) -> Iterator[re.Match[str]]:
    row = r"^select\t(f32 n (\d+) width (\d+) rows (\d+) (\w+))\tcumat\t"
    return re.finditer(row, results.read_text(), re.MULTILINE)


def draw_indices(n: int, rows: int, law: str) -> Tensor:
    ranks = torch.arange(1, rows + 1, dtype=torch.float64, device="cuda")
    weights = {"zipf": 1 / ranks, "uniform": ranks**0, "same": (ranks == 1).double()}[law]
    return torch.randperm(rows, device="cuda")[torch.multinomial(weights, n, replacement=True)]


def microseconds(task: Task, flush: Tensor) -> float:
    """By the host's clock, from an idle card with an empty L2 until the work is done, so Python's own time counts."""
    flush.sum()
    torch.cuda.synchronize()
    start = time.perf_counter()
    task()
    torch.cuda.synchronize()
    return 1e6 * (time.perf_counter() - start)


def medians(tasks: dict[str, Task], flush: Tensor) -> dict[str, float]:
    """The contenders take turns, so that a slow spell of the host meets all of them."""
    times: dict[str, list[float]] = {who: [] for who in tasks}
    for _ in range(1 + RUNS):
        for who, task in tasks.items():
            torch.use_deterministic_algorithms(who == "torch deterministic")
            times[who].append(microseconds(task, flush))
    torch.use_deterministic_algorithms(False)
    return {who: statistics.median(times[who][1:]) for who in tasks}


def check(table: Tensor, index: Tensor, source: Tensor) -> None:
    """PyTorch adds in the order of the index on the CPU, so a few columns there give the very bits."""
    expected = table[:, :2].cpu().index_add_(0, index.cpu(), source[:, :2].cpu())
    got = cumat.torch.index_add_(table.clone(), 0, index, source)
    if not torch.equal(got[:, :2].cpu(), expected):
        raise SystemExit("cumat.torch.index_add_ differs from PyTorch on the CPU")
    torch.testing.assert_close(got, table.index_add(0, index, source), rtol=1e-3, atol=1e-6 * len(index))


def contests(n: int, width: int, rows: int, law: str) -> dict[str, dict[str, Task]]:
    table, source = torch.randn(rows, width, device="cuda"), torch.randn(n, width, device="cuda")
    index = draw_indices(n, rows, law)
    check(table, index, source)

    def forward_and_backward(embedding: torch.nn.Embedding) -> Task:
        return lambda: torch.autograd.grad(embedding(index), embedding.weight, source)

    return {
        "index_add_": {
            "cumat": lambda: cumat.torch.index_add_(table, 0, index, source),
            "torch": lambda: table.index_add_(0, index, source),
            "torch deterministic": lambda: table.index_add_(0, index, source),
        },
        "embedding": {
            "cumat": forward_and_backward(cumat.torch.Embedding.from_pretrained(table, freeze=False)),
            "torch": forward_and_backward(torch.nn.Embedding.from_pretrained(table, freeze=False)),
        },
    }


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    torch.manual_seed(1)
    torch.set_num_threads(1)  # After a check on the CPU, its workers would spin beside the timed thread.
    flush = torch.zeros(64 << 20, device="cuda")
    print("card", torch.cuda.get_device_name(), "PyTorch", torch.__version__, sep="\t")
    for shape in shapes(Path(sys.argv[1])):
        for op, tasks in contests(int(shape[2]), int(shape[3]), int(shape[4]), shape[5]).items():
            for who, median in medians(tasks, flush).items():
                print(op, shape[1], who, f"{median:.1f}", sep="\t")


if __name__ == "__main__":
    main()
