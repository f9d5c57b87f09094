"""`expected_similar`: the cosine of two embeddings."""

import math
import operator
from collections.abc import Sequence
from typing import Any

from prompt_regress.checks.answer import CheckBroke
from prompt_regress.checks.text import read_texts
from prompt_regress.domain import Similar
from prompt_regress.errors import UserError
from prompt_regress.formats.values import plain


def read_similar(value: Any) -> Similar:
    parts = value if isinstance(value, dict) else {"text": value}
    threshold = plain(parts.get("threshold"))
    is_share = threshold is None or (type(threshold) in (int, float) and 0 < threshold <= 1)
    if not is_share or not {"text"} <= parts.keys() <= {"text", "threshold"}:
        raise UserError("expected a text, or a text and a threshold up to 1", "Write: {text: ..., threshold: 0.9}")
    return Similar(read_texts([parts["text"]])[0].strip(), threshold)


def cosine(a: Sequence[float], b: Sequence[float]) -> float:
    norm = math.hypot(*a) * math.hypot(*b)
    if len(a) != len(b) or not 0 < norm < math.inf:
        raise CheckBroke("the embeddings cannot be compared; if their model changed, raise the target's revision")
    return round(sum(map(operator.mul, a, b)) / norm, 6)  # they are stored with about seven digits
