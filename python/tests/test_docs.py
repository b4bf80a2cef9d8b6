"""The manual's Python, whose own assertions say what it must give."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LISTINGS = [
    pytest.param(listing, id=page.stem)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for listing in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
]


@pytest.mark.parametrize("listing", LISTINGS)
def test_a_listing_runs(listing):
    if "import torch" in listing:
        pytest.importorskip("torch")
    assert "assert " in listing
    exec(listing, {})
