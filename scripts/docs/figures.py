"""The tables and sentences that quote the benchmark. Each is named by a marker in README.md or performance.md."""

import re
from collections.abc import Callable, Iterable
from itertools import islice
from statistics import geometric_mean, median
from textwrap import fill
from typing import NamedTuple

from results import Results, Times

Passage = Callable[[Results], str]
PASSAGES: dict[str, Passage] = {}

# The longer tables show only the benchmark's first shapes. The table of losses counts them all.
SHOWN_SHAPES = 9

# How the manual names the contenders of the results files.
PEERS = {
    "alg1": "cuSPARSE",
    "alg2": "cuSPARSE",
    "alg3": "cuSPARSE",
    "atomic": "atomics",
    "atomic-x4": "atomics",
    "cuembed": "cuEmbed",
    "cusparse": "cuSPARSE",
    "grouped": "cuBLAS",
    "looped": "cuBLAS, looped",
    "sputnik": "Sputnik",
    "torch": "PyTorch",
    "torch.grouped_mm": "PyTorch",
}


def passage(write: Passage) -> Passage:
    PASSAGES[write.__name__] = write
    return write


def us(time: float | None) -> str:
    return "" if time is None else f"{time:.1f}" if time < 99.95 else f"{time:,.0f}"


def cells(times: Times, *contenders: str) -> list[str]:
    return [us(times.get(who)) for who in contenders]


def speed_up(times: Times) -> str:
    return f"{times.speed_up():.2f}"


def share_of_floor(times: Times) -> str:
    return f"{times['floor'] / times['cumat']:.0%}"


def untyped(shape: str) -> str:
    return shape.split(" ", 1)[1]


def table(header: str, rows: Iterable[list[str]]) -> str:
    lines = [f"| {header} |", "|---|" + "--:|" * header.count("|")]
    return "\n".join(lines + [f"| {' | '.join(row)} |" for row in rows])


def paragraph(text: str) -> str:
    return fill(text, 120, break_on_hyphens=False)


class Headline(NamedTuple):
    work: str
    time: float
    peer: str
    peers_time: float

    @property
    def speed_up(self) -> float:
        return self.peers_time / self.time


def headlines(r: Results) -> list[Headline]:
    chosen = [
        ("1,048,576 products of 4x4x4", "cuBLAS", "batched", "4x4x4 batch 1048576"),
        ("65,536 products of 16x16x16", "cuBLAS", "batched", "16x16x16 batch 65536"),
        ("4,096 products of 64x64x64", "cuBLAS", "batched", "64x64x64 batch 4096"),
        ("131,072 products of 16x16x16 in bf16", "cuBLAS", "batched16", "bf16 16x16x16 batch 131072 NN"),
        ("12,000 products of 512x4x4", "cuBLAS", "lopsided", "512x4x4 batch 12000 NN"),
        ("Sum of 64 products of 64x147x12544", "cuBLAS", "reduce", "64x147x12544 batch 64"),
        (
            "128 groups of rows, each times 2048x768, in bf16",
            "cuBLAS",
            "grouped",
            "bf16 groups 128 rows 2048 k 2048 n 768",
        ),
        (
            "SGD step from 16,384 bags of 32 rows of width 128",
            "cuEmbed",
            "bag-step",
            "rows 1000000 width 128 bags 16384 of 32 zipf",
        ),
        ("Ordered update of 1,048,576 rows of width 128", "atomics", "select", "n 1048576 width 128 rows 1000000 zipf"),
        ("Ordered update of 8,192 rows of width 512", "atomics", "select", "n 8192 width 512 rows 50000 zipf"),
        (
            "Sparse 8192x8192, 64 entries per row, times 1,024 columns",
            "cuSPARSE",
            "spmm",
            "S*D 8192x8192 per-row 64 n 1024 uniform",
        ),
    ]
    found = (
        (work, peer, r.at(op, shape if shape.startswith("bf16") else f"f32 {shape}"))
        for work, peer, op, shape in chosen
    )
    return [Headline(work, times["cumat"], peer, times.peer) for work, peer, times in found]


@passage
def headline(r: Results) -> str:
    rows = ([h.work, us(h.time), f"{us(h.peers_time)}, {h.peer}", f"{h.speed_up:.1f}x"] for h in headlines(r))
    return table("Work | libcumat | Peer | Speed-up", rows)


@passage
def modes(r: Results) -> str:
    batches = geometric_mean(t.speed_up("cumat-portable") for t in r.of("batched", "f32").values())
    f32, bf16 = (
        1 / r.at("large", f"{kind} 4096x4096x4096 batch 1 NN").speed_up("cumat-portable") for kind in ("f32", "bf16")
    )
    (step,) = r.of("gpt2").values()
    items = [
        "The default mode gives the same bits on every run, on one kind of device. The figures above are in this mode.",
        f"The portable mode gives the same bits on the CPU and on every GPU. Its batched f32 products are still "
        f"{batches:.1f} times as fast as cuBLAS's, and a 4096x4096x4096 product takes {f32:.1f} times as long as in "
        "cuBLAS. It cannot use tensor cores for 16-bit products.",
        "The portable-tensor mode also gives the same bits everywhere. It uses Hopper's tensor cores for 16-bit "
        "products, and other devices emulate their rounding. A 4096x4096x4096 product in bf16 takes "
        f"{bf16:.2f} times as long as in cuBLAS. A training step of GPT-2 takes "
        f"{step['cumat-portable'] / 1000:.1f} ms, where PyTorch's, whose bits do not repeat, takes "
        f"{step.peer / 1000:.1f} ms.",
    ]
    return "\n".join(fill(item, 120, initial_indent="- ", subsequent_indent="  ") for item in items)


@passage
def ceilings(r: Results) -> str:
    (copy,), (f32,), (f64,), (tf32,), _, (bf16,) = (rate.values() for rate in r.of("ceiling").values())
    return paragraph(
        f"The *floor* is a roofline estimate. It is the time to move the operands once at the card's copy rate "
        f"({copy:,.0f} GB/s), or to do the arithmetic at cuBLAS's rate for 8192x8192x8192, whichever is longer. That "
        f"rate is {f32:.1f} TFLOP/s in f32, {f64:.1f} in f64, {tf32:.0f} in TF32 and {bf16:.0f} in bf16. The floor "
        "ignores the few microseconds of a launch, and a kernel that mostly reads can beat it."
    )


@passage
def losses(r: Results) -> str:
    def row(work: str, op: str) -> list[str]:
        shapes = r.contested(op)
        lost = {s: t for s, t in shapes.items() if t["cumat"] > max(1.05 * t.peer, t.peer + 1)}
        worst = min(lost, key=lambda shape: lost[shape].speed_up(), default=None)
        mean = geometric_mean(t.speed_up() for t in shapes.values())
        about_worst = [f"`{worst}`", speed_up(lost[worst])] if worst else ["", ""]
        return [work, f"{mean:.2f}", f"{len(lost)} of {len(shapes)}", *about_worst]

    rows = [
        row("Batched GEMM", "batched"),
        row("The same in bf16", "batched16"),
        row("The same with a side over 64", "lopsided"),
        row("Grouped GEMM", "grouped"),
        row("Sums of products", "reduce"),
        row("Batch sums", "sum"),
        row("Ordered updates, against atomics", "select"),
        row("The same from short lists", "short"),
        row("Pooled rows, against cuEmbed", "bag"),
        row("A step from their gradient", "bag-step"),
        row("Sparse products", "spmm"),
        row("The same with a few columns", "narrow"),
        row("The same when pruned, against Sputnik", "pruned"),
        row("Sampled products, against Sputnik too", "sampled"),
        row("Sparse products with a fresh matrix", "fresh"),
        row("Layer norm, against PyTorch", "norm"),
    ]
    return table("work | geometric mean of the speed-ups | shapes lost | the worst | its speed-up", rows)


@passage
def batched(r: Results) -> str:
    rows = (
        [shape, *cells(t, "cumat", "cumat-list", "looped", "strided", "pointers", "floor"), speed_up(t)]
        for shape, t in r.of("batched", "f32", "f64").items()
    )
    return table("m x n x k | cumat | list | looped | strided | pointers | floor | speed-up", rows)


@passage
def batched16(r: Results) -> str:
    shapes = r.of("batched16").items()
    rows = ([s, *cells(t, "cumat", "cumat-portable", "strided", "floor"), speed_up(t)] for s, t in shapes)
    return table("m x n x k | cumat | portable modes | cuBLAS | floor | speed-up", rows)


@passage
def lopsided(r: Results) -> str:
    shapes = r.of("lopsided", "f32").items()
    rows = ([untyped(s), *cells(t, "cumat", "strided", "floor"), speed_up(t)] for s, t in shapes)
    return table("m x n x k | cumat | cuBLAS | floor | speed-up", rows)


@passage
def sweep(r: Results) -> str:
    rows = (
        [
            name,
            *(f"{t['speed-up']:.2f}", f"{t['over-floor']:.2f}", f"{t['losses']:.0f} of {t['shapes']:.0f}"),
            *(f"`{untyped(worst)}`", f"{of_worst['speed-up']:.2f}"),
        ]
        for (name, t), (worst, of_worst) in zip(r.of("sweep").items(), r.of("sweep-worst").items(), strict=True)
    )
    return table("type and rows | speed-up | time over the floor | over 5% behind | the worst | its speed-up", rows)


@passage
def overhead(r: Results) -> str:
    added = max(t["cumat-vendor"] - t["gemm"] for t in r.of("overhead").values())
    least = r.at("overhead", "f32 8x8x8 batch 1")
    return paragraph(
        f"A small `cumat_gemm` that goes to cuBLAS adds at most {added:.2f} us of host time to cuBLAS's own. On the "
        f"hand-written kernel, 8x8x8 takes {us(least['cumat'])} us of host time against cuBLAS's {us(least['gemm'])}."
    )


@passage
def reduce(r: Results) -> str:
    def row(shape: str) -> list[str]:
        f32, *others = (r.at("reduce", f"{kind} {shape}") for kind in ("f32", "tf32", "f64", "bf16"))
        return [
            shape,
            *cells(f32, "cumat", "looped", "strided+gemv"),
            speed_up(f32),
            *(f"{us(t['cumat'])}, {speed_up(t)}" for t in others),
            *cells(r.at("scratch-MB", f"f32 {shape}"), "cumat", "strided+gemv"),
        ]

    header = "m x n x k | f32 | looped | GEMV | speed-up | TF32 | f64 | bf16 | MB | GEMV MB"
    return table(header, (row(untyped(shape)) for shape in islice(r.of("reduce", "f32"), SHOWN_SHAPES)))


def against_best(r: Results, heading: str, *ops: str) -> str:
    rows = (
        [f"{op} {shape}" if len(ops) > 1 else shape, us(t["cumat"]), f"{us(t.peer)}, {PEERS[t.best_peer]}", speed_up(t)]
        for op in ops
        for shape, t in r.contested(op).items()
    )
    return table(f"{heading} | cumat | the best peer | speed-up", rows)


@passage
def grouped(r: Results) -> str:
    return against_best(r, "groups, rows, k, n", "grouped")


@passage
def bags(r: Results) -> str:
    return against_best(r, "table, bags", "bag", "bag-step")


@passage
def adam(r: Results) -> str:
    worst = max(t["cumat-adam"] / t["cumat"] for t in r.of("bag-step", "f32").values())
    return f"With Adam, the step takes at most {worst:.2f} times as long as with SGD."


@passage
def specialists(r: Results) -> str:
    return against_best(r, "sparse matrix, dense width", "narrow", "pruned", "sampled")


@passage
def norm(r: Results) -> str:
    return against_best(r, "rows x cols", "norm")


@passage
def gpt2(r: Results) -> str:
    (step,), (memory,) = r.of("gpt2").values(), r.of("peak-MB").values()
    ours, theirs, repeatable = (
        step[who] / 1000 for who in ("cumat-portable", "torch-graph", "torch-deterministic-graph")
    )
    return paragraph(
        f"A step takes {ours:.1f} ms in the portable-tensor mode, and memory peaks at "
        f"{memory['cumat-portable'] / 1000:.1f} GB. PyTorch takes {theirs:.1f} ms, or {repeatable:.1f} ms with its "
        "deterministic algorithms, using autocast, fused attention and fused AdamW, replayed as one graph."
    )


@passage
def updates(r: Results) -> str:
    rows = (
        [
            untyped(s),
            *cells(t, "cumat", "cumat-planned", "cumat-atomic"),
            us(t.peer),
            *cells(t, "line-by-line", "floor"),
        ]
        for s, t in islice(r.of("select", "f32").items(), SHOWN_SHAPES)
    )
    return table("indices, width, table | ordered | planned | `CUMAT_ATOMIC` | atomics | by line | floor", rows)


@passage
def selection(r: Results) -> str:
    wide, narrow, unaligned = (
        share_of_floor(r.at("gather", f"f32 n {shape} uniform"))
        for shape in ("65536 width 768 rows 50257", "1048576 width 128 rows 1000000", "16384 width 301 rows 20000")
    )
    return paragraph(
        f"Against a plain copy of as many bytes, `cumat_select_rows` on uniform indices in f32 reaches {wide} at width "
        f"768 and {narrow} at width 128. A short call on rows that are not 16-byte aligned, 16,384 of width 301, "
        f"reaches {unaligned}."
    )


@passage
def pytorch(r: Results) -> str:
    def row(shape: str, t: Times) -> list[str]:
        added = cells(t, "cumat", "torch deterministic")
        ratio = f"{t['torch deterministic'] / t['cumat']:.1f}"
        return [untyped(shape), *added, ratio, us(t["torch"]), *cells(r.at("embedding", shape), "cumat", "torch")]

    header = "indices, width, table | `index_add_` | deterministic | speed-up | atomic | `Embedding` | PyTorch's"
    return table(header, (row(shape, t) for shape, t in islice(r.of("index_add_").items(), SHOWN_SHAPES)))


@passage
def sparse(r: Results) -> str:
    def row(shape: str) -> list[str]:
        forms = (r.at("spmm", shape.replace("S*D", form)) for form in ("S*D", "St*D", "D*S", "D*St"))
        name = re.sub(r"f32 S\*D (\S+) per-row (\d+) n (\d+) ", r"\1, \2, \3, ", shape)
        return [name, *(f"{us(t['cumat'])} / {us(t.peer)}" for t in forms)]

    header = "rows x cols, entries in a row, dense width, columns | `s * b` | `s' * b` | `a * s` | `a * s'`"
    return table(header, map(row, r.of("spmm", "f32 S*D")))


@passage
def hot_columns(r: Results) -> str:
    t = r.at("spmm", "f32 St*D 200000x50000 per-row 20 n 1 zipf")
    return (
        f"With a transpose stored by `cumat_sparse_transpose`, the last row's `s' * b` takes "
        f"{us(t['cumat-stored-transpose'])} us instead of {us(t['cumat'])}."
    )


@passage
def as_csr(r: Results) -> str:
    ratios = [t["cumat-csr"] / t["cumat"] for t in r.of("spmm", "f32").values() if t["cumat"] > 20]
    return f"As CSR, the products above 20 us take {min(ratios):.2f} to {max(ratios):.2f} times as long."


@passage
def softmax(r: Results) -> str:
    rows = ([shape, *cells(t, "cumat", "torch.softmax", "floor")] for shape, t in r.of("softmax", "f32").items())
    return table("rows x cols | cumat | PyTorch | floor", rows)


@passage
def streaming(r: Results) -> str:
    def row(kind: str, cols: int) -> list[str]:
        prefix = f"{kind} 16384x{cols} "
        shares = {s.removeprefix(prefix): t["floor"] / t["cumat"] for s, t in r.of("stream", prefix).items()}
        slow = ", ".join(f"{call} {share:.0%}" for call, share in shares.items() if share < 0.795)
        return [f"{kind}, {cols:,}", str(len(shares)), f"{median(shares.values()):.0%}", slow]

    rows = (row(kind, cols) for kind in ("f32", "f64") for cols in (4096, 4099))
    return table("type, columns | calls | the median | those under 80%", rows)


@passage
def portable(r: Results) -> str:
    batches, sums = (
        geometric_mean(t.speed_up("cumat-portable") for t in r.of(op, "f32").values()) for op in ("batched", "reduce")
    )
    return paragraph(
        f"In f32, the portable mode is {batches:.2f} times as fast as the best of cuBLAS on the batched shapes, and "
        f"{sums:.2f} times on the sums of products, as geometric means. On large products, each cell has our time and "
        "then cuBLAS's:"
    )


@passage
def portable_large(r: Results) -> str:
    def row(shape: str) -> list[str]:
        kinds = (r.at("large", f"{kind} {shape}") for kind in ("f32", "f64", "bf16"))
        return [shape, *(f"{us(t['cumat-portable'])} / {us(t.peer)}" for t in kinds)]

    return table("m x n x k | f32 | f64 | bf16", (row(untyped(shape)) for shape in r.of("large", "f32")))
