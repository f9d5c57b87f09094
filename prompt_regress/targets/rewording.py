"""Neutral variants of a request, for a model that repeats itself. docs/noise.md says why.

A variant's replies are recorded under its number, so once released these sentences never change.
"""

from prompt_regress.domain import Request
from prompt_regress.store.keys import AFRESH

# Statements only: no greeting to answer, no order to follow. They go in front, where they cannot continue a prompt's
# last line. tests/benchmarks/rewording.py tries them on a real model.
_SENTENCES = (
    "A description follows.",
    "This is the setup.",
    "What follows describes the task.",
    "This text begins here.",
    "The instructions follow.",
    "The details are below.",
    "This is the start.",
)


def reworded(request: Request, number: int) -> Request:
    """Put a line in front of the system text, with a sentence for each digit of `number`, so no two are alike."""
    count, number = len(_SENTENCES), number % 100 if number >= AFRESH else number
    places = [number % count]
    while number := number // count:
        places.append(number % count)
    opening = " ".join(_SENTENCES[place] for place in places)
    return request._replace(system=f"{opening}\n{request.system}")
