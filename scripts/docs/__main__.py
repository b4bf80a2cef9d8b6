"""Rewrites the generated parts of the manual: the API reference, the chart, and the figures from bench/results/."""

import argparse
import re
import sys
from pathlib import Path

from chart import draw_chart
from figures import PASSAGES, headlines
from reference import write_reference
from results import Results

ROOT = Path(__file__).resolve().parents[2]


def with_figures(page: Path, results: Results) -> str:
    """A line `<!-- name -->` stands above a generated table or paragraph."""
    return re.sub(
        r"^<!-- (\w+) -->\n(?:.+\n)*",
        lambda marked: f"<!-- {marked[1]} -->\n{PASSAGES[marked[1]](results)}\n",
        page.read_text(),
        flags=re.MULTILINE,
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 scripts/docs", description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing, and fail if a file is out of date")
    check = parser.parse_args().check

    results = Results(*ROOT.glob("bench/results/*.tsv"), *sorted(ROOT.glob("bench/*.tsv")))
    texts = {
        "README.md": with_figures(ROOT / "README.md", results),
        "docs/performance.md": with_figures(ROOT / "docs/performance.md", results),
        "docs/speed-ups.svg": draw_chart(headlines(results)),
        "docs/api.md": write_reference(ROOT / "include/cumat"),
    }
    for name, text in texts.items():
        path = ROOT / name
        if not check:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"{name} is out of date: run {parser.prog}")


main()
