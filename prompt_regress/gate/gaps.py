"""The gaps in the evidence that make a verdict `unverified`."""

from collections.abc import Iterable, Mapping

from prompt_regress.domain import (
    AcceptedSide,
    BaseSide,
    Code,
    Failure,
    Filter,
    Outcome,
    Result,
    Rules,
    Side,
    Tally,
    property_order,
)
from prompt_regress.formats.amounts import counted, listed
from prompt_regress.gate.comparison import CategoryChange, Comparison, Gap

A_PERSONS_DECISION = "To accept a loss is a person's decision."
TO_APPROVE = "Whether this is intended is a person's decision. If it is, they can approve it:"


def or_accept(way_out: str, what: str) -> str:
    """Add the way of accepting as a person's decision, since a coding agent would follow any other advice."""
    return f"{way_out}. Or, if a person decides to accept {what}:"


def errors(outcomes: Iterable[Outcome]) -> list[Gap]:
    causes = ((outcome.case.id, outcome.failures[-1]) for outcome in outcomes if outcome.status == "error")
    return by_cause(causes, "{} could not be checked")


def by_cause(causes: Iterable[tuple[str, Failure]], what: str) -> list[Gap]:
    """Return one gap for each cause, however many cases it hit. Their number takes the place of {} in `what`."""
    hit: dict[Failure, dict[str, None]] = {}
    for id, cause in causes:
        hit.setdefault(cause, {})[id] = None
    return [
        unanswered(f"{what.format(counted(len(ids), 'case'))} ({listed(ids, 3)})", cause) for cause, ids in hit.items()
    ]


def unanswered(what: str, cause: Failure) -> Gap:
    problem = f"{what}: {cause.message}"
    if cause.check == "recording":
        return Gap("recording", problem, "Record what is missing with:")
    if cause.check == "staging":
        return Gap("recording_not_staged", problem, "Stage them with `git add .prompt-regress`, or with:", ("stage",))
    return Gap("error", problem, "")


def unanswered_in(comparison: Comparison) -> list[Gap]:
    return [gap for gap in comparison.gaps if gap.kind in ("error", "recording", "recording_not_staged")]


def with_new_rule_gaps(comparison: Comparison, found: list[Gap], since_format: int) -> Comparison:
    """Add gaps for samples that a newer rule needs. For results stored before that rule, only errors are gaps."""
    old = comparison.reference.side if comparison.reference else None
    if isinstance(old, BaseSide) or (isinstance(old, AcceptedSide) and old.format >= since_format):
        return comparison.with_gaps(found)
    noted = comparison.with_notes([gap for gap in found if gap.kind != "error"])
    return noted.with_gaps([gap for gap in found if gap.kind == "error"])


def undecided(name: str, old: Side, new: Side) -> Gap:
    problem = f"{name} seems to have dropped, but {old.label} cannot be sampled to confirm that"
    return Gap("undecided", problem, or_accept("Undo the change", "the drop"), accept_command(new), (name,))


def no_anchor(why: str) -> Gap:
    return Gap(
        "no_anchor",
        f"losses were not added up, since the best earlier version (the anchor) is of no use: {why}",
        "",
    )


def not_shown_to_be_fine(name: str, new: Side) -> Gap:
    problem = f"an edit like this one was blocked for {name}, and the samples do not show that this one is fine"
    return Gap(
        "undecided", problem, or_accept("Take out what the two edits share", "the risk"), accept_command(new), (name,)
    )


def reference_cannot_answer(ids: list[str], why: str, old: Side, new: Side) -> Gap:
    cases = f"{counted(len(ids), 'new or changed case')} ({listed(ids, 3)})"
    problem = f"the former version ({old.label}) cannot answer {cases}: {why}"
    way_out = or_accept("Change the cases in a commit of their own", "them unchecked")
    return Gap("reference_cannot_answer", problem, way_out, accept_command(new), tuple(ids))


def stage_command(side: Side) -> tuple[str, ...]:
    return ("stage", *_target_flag(side))


def _target_flag(side: Side) -> tuple[str, ...]:
    return () if side.on_default_target else ("--target", side.target.name)


def accept_command(side: Side, *versions: str) -> tuple[str, ...]:
    return ("accept", *versions, *_target_flag(side))


def gone(missing: Mapping[str, str], wanted: Filter, side: Side) -> list[Gap]:
    """Return a gap for the selected accepted cases that are gone. `missing` gives each one's category."""
    ids = [id for id, category in missing.items() if wanted.admits(id, category)]
    if not ids or wanted.tags:  # the tags of a case that is gone are not known
        return []
    problem = f"{counted(len(ids), 'accepted case')} went missing or got skipped: {listed(ids, 5)}"
    return [Gap("case_gone", problem, or_accept("Bring them back", "their loss"), accept_command(side))]


def drifted(ids: list[str], side: Side) -> list[Gap]:
    if not ids:
        return []
    cases = listed(dict.fromkeys(ids), 5)
    problem = f"the accepted prompt now fails {cases} as well, so the model seems to have changed"
    return [
        Gap(
            "drifted",
            problem,
            or_accept("Mend the prompt", "the loss of those cases"),
            accept_command(side),
            tuple(ids),
        )
    ]


def shipping_unknown(side: Side) -> Gap:
    problem = "the accepted results do not say which version is in use, so a switch to another would go unseen"
    return Gap("nothing_accepted", problem, "Restore ships.json from git, or run:", accept_command(side))


def nothing_accepted(side: Side) -> Gap:
    problem = f"there are no saved results of {side.label} on {side.target.name} to compare this commit with"
    return Gap("nothing_accepted", problem, "Save and stage them with:", stage_command(side))


def unprotected(ids: list[str], side: Side) -> list[Gap]:
    problem = (
        f"{side.label} passes {counted(len(ids), 'case')} not yet saved as passing ({listed(ids, 5)}), "
        "where an edit could do harm unnoticed"
    )
    return [Gap("unprotected", problem, "Save the results with:", stage_command(side))] if ids else []


def nothing_passes(before: Tally, after: Tally, categories: list[CategoryChange], rules: Rules) -> list[Gap]:
    if not after.total:
        return [
            Gap("no_shared_case", "the two versions share no case", "Compare two versions, or accept these results.")
        ]
    if always_fails(before, after):
        way_out = "No edit could break a case that never passes: mend the checks or the prompt."
        return [Gap("nothing_passes", "no case passes, before or now", way_out)]
    return [
        Gap(
            "nothing_passes",
            f"no case of the critical category {category.name} passes, before or now",
            "Mend it, or list it under known_failures in the config.",
        )
        for category in categories
        if category.name in (rules.critical or ())
        and category.known == "no"
        and always_fails(category.before, category.after)
    ]


def always_fails(before: Tally, after: Tally) -> bool:
    return not (before.passed or after.passed or before.errors or after.errors)


def blind_target(reference: Result, candidate: Result) -> list[Gap]:
    old, new = reference.side, candidate.side
    if old.version.subject == new.version.subject or old.target != new.target:
        return []
    if isinstance(new.version.subject, Code) and isinstance(old.version.subject, Code):
        from prompt_regress.gate import sent_requests

        is_blind = not sent_requests.same_requests(reference, candidate) and sent_requests.same_model_replies(
            reference, candidate
        )
        return [_blind_to(old, new)] if is_blind and candidate.deterministic else []
    return _blind_simulator(reference, candidate) if candidate.deterministic else _edit_not_sent(old, new)


def _edit_not_sent(old: Side, new: Side) -> list[Gap]:
    sent, before, after = new.target.body_variables, old.version.template, new.version.template
    if sent is None or "messages" in sent or before.params != after.params:
        return []
    if property_order(before.params) != property_order(after.params):
        return []
    if "history" in sent and before.messages[1:-1] != after.messages[1:-1]:
        return []
    if sent & {"system", "user"} and (before.syntax, before.includes) != (after.syntax, after.includes):
        return []
    if ("system" in sent and before.system != after.system) or ("user" in sent and before.user != after.user):
        return []
    if isinstance(old, AcceptedSide) and old.target_identity != new.target.identity:
        return []
    problem = f"{new.label} differs from {old.label} only in parts that the body of {new.target.name} does not send"
    way_out = "Put {{system}} or {{messages}} into the body; or, if the service has the new prompt, raise its revision."
    return [Gap("edit_not_sent", problem, way_out)]


def query_not_sent(side: Side, count: int, by_the_body: bool, placeholder: str) -> Gap:
    prompt, cases = side.version.template, counted(count, "case")
    instead = f", but {placeholder} as text" if placeholder else ""
    if by_the_body:
        problem = f"the body of {side.target.name} does not send the query of {cases}{instead}"
        way_out = "Put {{query}}, {{user}} or {{messages}} into the body, which takes these braces under any `syntax`."
    else:
        problem = f"{side.label} does not send the query of {cases} to the model{instead}"
        own = "{query}" if prompt.syntax == "format" else "{{query}}"
        way_out = (
            f"Write {own} in `user`, or set `syntax` to that of the prompt's placeholders; it is {prompt.syntax} now."
        )
    return Gap("query_not_sent", problem, way_out)


def _blind_simulator(reference: Result, candidate: Result) -> list[Gap]:
    old, new = reference.side, candidate.side
    shared = [(reference.outcomes[id], after) for id, after in candidate.outcomes.items() if id in reference.outcomes]
    if not shared or any(a.transcript != b.transcript or not b.is_answered for a, b in shared):
        return []
    return [_blind_to(old, new)]


def _blind_to(old: Side, new: Side) -> Gap:
    return Gap(
        "blind_simulator",
        f"the simulator does not react to this edit: {new.label} differs from {old.label}, yet not one reply does",
        or_accept("Teach the simulator to react to it, or make a model the default target", "the edit unchecked"),
        accept_command(new, new.version.name),
        ("overall",),
    )


def overridden_change(names: list[str], new: Side) -> list[Gap]:
    """Return a gap for `names`, the app's own settings that changed but that the target replaces."""
    problem = f"the app's own {listed(names)} changed, but {new.target.name} overrides that, so it was not checked"
    way_out = or_accept("Run without the override", "the change unchecked")
    return [Gap("edit_not_sent", problem, way_out, accept_command(new), ("override",))] if names else []
