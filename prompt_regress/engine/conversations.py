"""Get the transcript of each draw. Conversations advance together, a turn at a time."""

from collections.abc import Sequence

from prompt_regress.engine.responders import Responders
from prompt_regress.model import Draw, Transcript
from prompt_regress.project.requests import build_request
from prompt_regress.targets.responder import Job, Responder, replies_of


def converse(draws: list[Draw], responders: Responders) -> list[Transcript]:
    transcripts: list[Transcript] = [()] * len(draws)
    going: Sequence[int] = range(len(draws))
    while going:
        batches: dict[Responder, list[int]] = {}
        for n in going:
            batches.setdefault(responders.of_side(draws[n].side), []).append(n)
        for responder, batch in batches.items():
            replies = replies_of(responder, [next_job(draws[n], transcripts[n]) for n in batch])
            for n, reply in zip(batch, replies, strict=True):
                transcripts[n] += (reply,)
        going = [n for n in going if _goes_on(draws[n], transcripts[n])]
    return transcripts


def next_job(draw: Draw, so_far: Transcript) -> Job:
    request = build_request(draw.side.version.prompt, draw.case, so_far)
    return Job(
        request, draw.sample, draw.case.id, reworded=draw.reworded, only_recorded=draw.only_recorded, case=draw.case
    )


def _goes_on(draw: Draw, so_far: Transcript) -> bool:
    """After no reply, or one that fails whatever it says, later turns could change nothing."""
    return len(so_far) < len(draw.case.turns) and bool(so_far[-1].text.strip()) and not so_far[-1].flaw
