"""Get the transcript of each draw. Conversations advance together, a model's reply at a time."""

from collections.abc import Collection, Sequence

from prompt_regress.domain import App, Draw, Job, NoReply, Reply, Request, Step, Transcript
from prompt_regress.engine.responders import Responders
from prompt_regress.project.cases.late_fields import SWITCHES
from prompt_regress.project.prompts.requests import build_request
from prompt_regress.targets.responder import Responder, replies_of


def converse(draws: list[Draw], responders: Responders) -> list[Transcript]:
    transcripts: list[Transcript] = [()] * len(draws)
    steps: list[tuple[Step, ...]] = [()] * len(draws)  # of the turn that is under way
    going: Sequence[int] = range(len(draws))
    while going:
        batches: dict[Responder, list[int]] = {}
        for n in going:
            batches.setdefault(responders.of_side(draws[n].side), []).append(n)
        for responder, batch in batches.items():
            replies = replies_of(responder, [next_job(draws[n], transcripts[n], steps[n]) for n in batch])
            for n, reply in zip(batch, replies, strict=True):
                outcome = _advance(draws[n], transcripts[n], steps[n], reply)
                if isinstance(outcome, Step):
                    steps[n] += (outcome,)
                else:
                    transcripts[n] += (outcome,)
                    steps[n] = ()
        going = [n for n in going if steps[n] or _goes_on(draws[n], transcripts[n])]
    return transcripts


def next_job(draw: Draw, so_far: Transcript, steps: tuple[Step, ...] = ()) -> Job:
    request = build_request(draw.side.version.template, draw.case, so_far)
    if steps:
        request = request._replace(messages=(*request.messages, *(one for step in steps for one in step.messages)))
    job = Job(
        request,
        draw.sample,
        draw.case.id,
        reworded=draw.reworded,
        case=draw.case,
        needs_truth=draw.needs_truth,
    )
    if not draw.case.check_vars or draw.side.target.can.is_simulated:
        return job

    def without(names: Collection[str]) -> Request:
        return request._replace(vars={name: value for name, value in request.vars.items() if name not in names})

    # A changed check must need no new reply. The keys of format 2 still held the switches.
    checks = set(draw.case.check_vars)
    return job._replace(request=without(checks), formerly=without(checks.difference(SWITCHES)))


def _advance(draw: Draw, so_far: Transcript, steps: tuple[Step, ...], reply: Reply | NoReply) -> Step | Reply | NoReply:
    if draw.case.tool_results is None or isinstance(draw.side.version.subject, App) or draw.side.target.can.runs_tools:
        return reply  # an application and a service run their own tools
    from prompt_regress.engine.tool_loop import advance

    return advance(draw.case, so_far, steps, reply)


def _goes_on(draw: Draw, so_far: Transcript) -> bool:
    """Tell whether another turn follows. After a missing, empty or flawed reply, it could change nothing."""
    last = so_far[-1]
    return len(so_far) < len(draw.case.turns) and isinstance(last, Reply) and bool(last.text.strip()) and not last.flaw
