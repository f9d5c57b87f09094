"""Counts, lists and shares as they stand in a sentence."""

from collections.abc import Collection
from fractions import Fraction
from itertools import islice


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Collection[str], most: int | None = None) -> str:
    shown = ", ".join(islice(names, most))
    return shown if most is None or len(names) <= most else f"{shown} and {len(names) - most:,} more"


def abbreviated(revision: str) -> str:
    """Cut a commit's full id short, and leave any other name of a revision as it is."""
    return revision[:10] if len(revision) >= 40 and not revision.strip("0123456789abcdef") else revision


def percent(share: Fraction | float) -> str:
    """Format a share, but never round an imperfect score to 100%, or a score above zero to 0%."""
    return f"{min(max(float(share), 0.001), 0.999) if 0 < share < 1 else float(share):.1%}"
