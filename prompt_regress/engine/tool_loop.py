"""Answer a model's tool calls from the case's `tool_results`."""

from collections import Counter

from prompt_regress.domain import Case, NoReply, Reply, Step, ToolResult, Transcript


def advance(case: Case, earlier: Transcript, steps: tuple[Step, ...], reply: Reply | NoReply) -> Step | Reply | NoReply:
    """Return the turn's next step, or the reply that ends it."""
    assert case.tool_results is not None
    if isinstance(reply, NoReply):
        return reply._replace(steps=steps)
    last = reply._replace(steps=steps + reply.steps)  # a prompt's function notes its request there
    if reply.flaw or not reply.waiting_calls:
        return last
    before = [call for one in earlier for call in one.all_calls] + [call for one in steps for call in one.reply.calls]
    before = [call for call in before if not call.was_run]
    counts = Counter(call.name for call in before)
    # Simulators, commands and the first release's recordings give a call no id.
    calls = tuple(call._replace(id=call.id or f"call{n:05}") for n, call in enumerate(reply.calls, len(before) + 1))
    results = []
    for call in (call for call in calls if not call.was_run):
        given = case.tool_results.get(call.name, ())
        counts[call.name] += 1
        if not isinstance(given, str) and counts[call.name] > len(given):
            which = f"call {counts[call.name]}" if given else "a call"
            return last._replace(flaw=f"{which} of {call.name}, for which tool_results has no result")
        results.append(ToolResult(call.id, given if isinstance(given, str) else given[counts[call.name] - 1]))
    if len(steps) + 1 >= case.max_steps:
        return last._replace(flaw=f"still a tool call at max_steps ({case.max_steps})")
    original = reply.original if calls == reply.calls else None  # it would lack the ids
    return Step(reply._replace(calls=calls, original=original, steps=()), tuple(results))
