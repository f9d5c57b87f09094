"""Public test data, which is kept beside the checkout and is not part of it."""

import json
from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"


def rows(name):
    if not (DATA / name).exists():
        pytest.skip(f"the public data set {name} is not beside this checkout")
    found = [json.loads(line) for line in (DATA / name).read_text(encoding="utf-8").split("\n") if line]
    assert found
    return found
