"""`coverage --suggest`: have a model write cases for unguarded lines, and keep those that prove themselves."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from prompt_regress.analysis.coverage.search import WHOLE, Coverage, falling
from prompt_regress.analysis.trials import NoEvidence, Trials
from prompt_regress.checks.answer import read_answer
from prompt_regress.checks.judge import closed_object, request_for_json
from prompt_regress.domain import Case, Code, Failure, Job, NoReply, Reply, digest
from prompt_regress.errors import UserError
from prompt_regress.formats.values import with_texts
from prompt_regress.gate import gaps
from prompt_regress.gate.comparison import Gap
from prompt_regress.intake.entries import LeftOut
from prompt_regress.intake.importing import as_unreviewed
from prompt_regress.intake.new_cases import NewCases
from prompt_regress.net.client import well_formed
from prompt_regress.project.cases.late_fields import LATE_FIELDS
from prompt_regress.providers.shapes import mapping, mappings, string
from prompt_regress.targets.responder import replies_of

_TESTS_PER_LINE = 3
# No example of a case: a weak model copies it.
_INSTRUCTIONS = f"""You write tests for an assistant. The next message is a JSON object with its "prompt", \
and one "rule" of that prompt. Write {_TESTS_PER_LINE} tests of that rule. \
Each has a "query": a message from a user, which the assistant answers differently if it does not know the \
rule. The query must not state the rule. Each also has "must_contain", words that only a reply which follows the \
rule has, and "must_not_contain", words that only a reply which breaks it has. Leave either empty if there are no \
such words. Last comes "criterion": one sentence that is true only of a reply which follows the rule. \
Answer with one JSON object whose key "tests" lists them."""
_TEST = closed_object({key: {"type": "string"} for key in ("query", "must_contain", "must_not_contain", "criterion")})
_SCHEMA = closed_object({"tests": {"type": "array", "items": _TEST}})


@dataclass
class Suggestions:
    file: str
    proposed: int = 0
    kept: int = 0
    gaps: list[Gap] = field(default_factory=list)


def suggest(found: Coverage, trials: Trials, new: NewCases) -> tuple[Coverage, Suggestions]:
    """Write at most one case for each unguarded line, and return the coverage with those cases in it."""
    writer, lines, done = trials.runner.suite.config.judge, list(found.lines), Suggestions(new.file)
    assert writer
    steps = [step for step, line in enumerate(lines) if line.status == "unguarded"]
    requests = [request_for_json(_INSTRUCTIONS, _writing_task(found, step), "tests", _SCHEMA, writer) for step in steps]
    jobs = [Job(request, 0, "", found.result.side.target.name) for request in requests]
    for step, reply in zip(steps, replies_of(trials.runner.responders.recorders.of_model(writer), jobs), strict=True):
        tests = _tests_in(reply) if isinstance(reply, Reply) else []
        done.proposed += len(tests)
        try:
            if isinstance(reply, NoReply):
                raise NoEvidence("no case was written", Failure(reply.lacks, reply.error))
            if case := _first_proven(tests, step, found, trials, new):
                lines[step] = replace(lines[step], status="guarded", broken=[case.id])
                done.kept += 1
        except NoEvidence as error:
            done.gaps += [gaps.unanswered("some cases could not be suggested", error.failure)] if error.failure else []
    return replace(found, lines=lines, gaps=list(dict.fromkeys(found.gaps + done.gaps))), done


def _writing_task(found: Coverage, step: int) -> str:
    prompt = "\n".join(line.change.text for line in found.lines)
    return json.dumps({"prompt": prompt, "rule": found.lines[step].change.text}, ensure_ascii=False)


def _tests_in(reply: Reply) -> list[dict[str, Any]]:
    try:
        value = read_answer(reply.text).value
    except UserError:
        return []
    tests = mappings(value if isinstance(value, list) else mapping(value).get("tests"))
    return [with_texts(test, well_formed) for test in tests if string(test.get("query")).strip()][:_TESTS_PER_LINE]


def _first_proven(
    tests: list[dict[str, Any]], step: int, found: Coverage, trials: Trials, new: NewCases
) -> Case | None:
    without, rule = frozenset({step}), found.lines[step].change.text
    for fields in _as_fields(tests, found, new):
        try:
            case = new.maker.make(fields)
        except UserError:
            continue
        flips = trials.passes(WHOLE, [(case, 0)])[0] and not trials.passes(without, [(case, 0)])[0]
        if flips and falling(trials, WHOLE, without, [case]):
            try:
                new.offer(as_unreviewed(fields, {"guards": rule}), may_repeat_an_input=True)
            except LeftOut:
                continue
            return case
    return None


def _as_fields(tests: list[dict[str, Any]], found: Coverage, new: NewCases) -> Iterator[dict[str, Any]]:
    """Yield cases for the tests, those that need a judge last. The prompt's variables come from another case."""
    cases = (outcome.case for outcome in found.result.outcomes.values() if not outcome.case.held_out)
    given = next((case.vars for case in cases), {})
    is_code = isinstance(found.result.side.version.subject, Code)
    variables = {k: v for k, v in given.items() if k in new.maker.variables or (is_code and k not in LATE_FIELDS)}
    for key, check in (
        ("must_contain", "expected_patterns"),
        ("must_not_contain", "must_not_contain"),
        ("criterion", "judge"),
    ):
        for test in tests:
            if text := string(test.get(key)).strip():
                fields = {"query": test["query"].strip(), **({"vars": variables} if variables else {}), check: [text]}
                yield {"id": f"suggested-{digest(fields, 8)}", **fields}
