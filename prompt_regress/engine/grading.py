"""Check replies, the cheapest way first: free checks, then similarity, then the judge. A person has the last word."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, TypeVar

from prompt_regress.checks import CALL_CHECKS, form, judge, similarity
from prompt_regress.checks.answer import CheckBroke, has_broken_arguments, quote, read_answer
from prompt_regress.domain import (
    PLAIN,
    Answer,
    Check,
    Draw,
    Embedding,
    Failure,
    Job,
    NoReply,
    Opinion,
    Outcome,
    Reply,
    Request,
    Rubric,
    Status,
    Transcript,
    replies_in,
)
from prompt_regress.engine.responders import Responders
from prompt_regress.errors import UserError
from prompt_regress.files.user_code import underway
from prompt_regress.project.load import Suite
from prompt_regress.project.prompts.requests import build_request
from prompt_regress.store.keys import review_key
from prompt_regress.targets.responder import replies_of

Answered = tuple[Draw, Transcript]
NEEDS_TRUE_REPLY = Failure(
    "recording", "a secret is cut out of the recorded reply, so a changed check needs a new call"
)

_Usable = TypeVar("_Usable", Reply, Embedding)


class _Marks(NamedTuple):
    """What has been found out about one sample so far."""

    draw: Draw
    transcript: Transcript
    failures: list[Failure]
    errors: list[Failure]
    opinions: list[Opinion]

    @property
    def status(self) -> Status:
        if self.failures:
            return "fail"
        return "error" if self.errors else "pass"

    def fail(self, turn: int, check: str, message: str, is_of_form: bool = False, field: str = "") -> None:
        message = f"in turn {turn + 1}, {message}" if self.draw.case.turns[1:] else message
        self.failures.append(Failure(check, message, is_of_form, turn, field))


class _Question(NamedTuple):
    """A check that takes a model."""

    marks: _Marks
    turn: int
    answer: Answer
    expected: Any

    @property
    def is_open(self) -> bool:
        return not (self.marks.failures or self.marks.errors)

    def job(self, request: Request, objection: Callable[[Reply], str | None]) -> Job:
        draw = self.marks.draw
        return Job(request, draw.sample, draw.case.id, draw.side.target.name, objection)

    @contextmanager
    def noting_errors(self, check: str) -> Iterator[None]:
        try:
            yield
        except CheckBroke as error:
            self.marks.errors.append(Failure(check, str(error)))


def grade(answered: list[Answered], suite: Suite, responders: Responders) -> list[Outcome]:
    return _Grader(suite, responders).grade(answered)


class _Grader:
    def __init__(self, suite: Suite, responders: Responders) -> None:
        self.suite = suite
        self.config = suite.config
        self.responders = responders
        self.dry_run = responders.options.dry_run

    def grade(self, answered: list[Answered]) -> list[Outcome]:
        questions: dict[str, list[_Question]] = {"similar": [], "judge": []}
        outcomes: list[Outcome] = []
        waiting: dict[int, _Marks] = {}
        for draw, transcript in answered:
            marks = _Marks(draw, transcript, [], [], [])
            if self._apply_free_checks(marks, questions):
                waiting[len(outcomes)] = marks
            outcomes.append(self._outcome(marks))
        self._compare_meanings([question for question in questions["similar"] if question.is_open])
        self._judge(self._outside_band([question for question in questions["judge"] if question.is_open]))
        for position, marks in waiting.items():
            outcomes[position] = self._outcome(marks)
        return outcomes

    def _apply_free_checks(self, marks: _Marks, questions: dict[str, list[_Question]]) -> bool:
        """Run the checks that need no model, and tell whether any that needs one is left."""
        side, case = marks.draw.side, marks.draw.case
        left = False
        for number, (turn, reply) in enumerate(zip(case.turns, marks.transcript, strict=False)):
            request = partial(build_request, side.version.template, case, marks.transcript[:number])
            if not (answer := _read(marks, number, request)):
                break
            is_redacted = any(one.is_redacted for one in answer.replies)
            for check in turn.checks:
                underway.now = (check.field, case.id)
                try:
                    if check.field in CALL_CHECKS and _hides_calls(marks.draw, answer) and not self._is_guess(reply):
                        raise CheckBroke('the service\'s reply has no "tool_calls", so its calls cannot be seen')
                    if check.field == "compare":  # It takes two replies, so engine/pairs applies it.
                        continue
                    if not check.test:
                        questions[check.name].append(_Question(marks, number, answer, check.expected))
                        left = True
                    elif self._is_guess(reply):
                        continue
                    # The prompt that a reply may leak is redacted as the reply is.
                    elif is_redacted and check.field != "must_not_leak_prompt":
                        self._check_true_reply(marks, number, check, answer)
                    elif problem := check.test(check.expected, answer):
                        self._note_failure(marks, number, check, problem, form.wrong_form(check, answer))
                except (CheckBroke, UserError) as error:
                    marks.errors.append(Failure(check.name, str(error)))
            underway.now = None
        return left

    def _check_true_reply(self, marks: _Marks, turn: int, check: Check, answer: Answer) -> None:
        from prompt_regress.engine.kept_results import NeedsTrueReply

        assert check.test
        kept = self.responders.recorders.of_checks(marks.draw.side.target)
        try:
            problem, wrong = kept.problem(marks.draw.case, check, check.test, answer)
        except NeedsTrueReply:
            marks.errors.append(NEEDS_TRUE_REPLY)
            return
        if problem:
            self._note_failure(marks, turn, check, problem, wrong)

    def _note_failure(self, marks: _Marks, turn: int, check: Check, problem: str, wrong: form.Form | None) -> None:
        if not wrong:
            marks.fail(turn, check.name, problem, field=check.field)
        elif not (wrong == "label" and self.config.rules.loose_labels):
            marks.fail(turn, check.name, f"{problem}; {form.CAUSES[wrong]}", is_of_form=True, field=check.field)

    def _is_guess(self, answer: Reply | Embedding | NoReply) -> bool:
        """Tell whether this is a dry run's placeholder.

        It passes, so the estimate counts every call that may follow.
        """
        return self.dry_run and not isinstance(answer, NoReply) and answer.called

    def _compare_meanings(self, questions: list[_Question]) -> None:
        for question, cosine in self._cosines(questions, lambda similar: similar.text):
            needed, text = question.expected.threshold or self.config.similarity, question.expected.text
            if cosine < needed:
                message = f"expected a similarity of {needed:g} to {quote(text)}, got {cosine:.3f} for"
                question.marks.fail(question.turn, "similar", f"{message} {quote(question.answer.body)}")

    def _outside_band(self, questions: list[_Question]) -> list[_Question]:
        """Return the questions that their similarity to the reference does not settle."""
        if not self.config.judge_band:
            return questions
        (low, high), settled = self.config.judge_band, set()
        for question, cosine in self._cosines([q for q in questions if q.expected.reference], lambda r: r.reference):
            if cosine < low:
                message = f"expected a similarity of {low:g} to {quote(question.expected.reference)}, got {cosine:.3f}"
                question.marks.fail(question.turn, "judge", f"{message} for {quote(question.answer.body)}")
            elif cosine >= high:
                settled.add(id(question))
        return [question for question in questions if question.is_open and id(question) not in settled]

    def _cosines(self, questions: list[_Question], wanted: Callable[[Any], str]) -> Iterator[tuple[_Question, float]]:
        if not questions:
            return
        from prompt_regress.formats import vectors

        assert self.config.embeddings
        recorder = self.responders.recorders.of_embeddings(self.config.embeddings)
        calls = [
            recorder.call(text, draw.case.id, draw.side.target.name)
            for question, draw in ((question, question.marks.draw) for question in questions)
            for text in (question.answer.text.strip() or question.answer.body, wanted(question.expected))
        ]
        answers = recorder.replay_or_ask(calls)
        for question, own, other in zip(questions, answers[::2], answers[1::2], strict=True):
            if pair := self._usable(question, "similar", own, other):
                with question.noting_errors("similar"):
                    cosine = similarity.cosine(vectors.unpack(pair[0].packed), vectors.unpack(pair[1].packed))
                if not question.marks.errors:
                    yield question, cosine

    def _judge(self, questions: list[_Question]) -> None:
        if not questions:
            return
        assert self.config.judge
        jobs = []
        for question in questions:
            rubric: Rubric = question.expected
            # Without the prompt's own wrapping of the query, equal replies of two versions share a verdict.
            case = question.marks.draw.case
            conversation = build_request(PLAIN, case, question.marks.transcript[: question.turn]).messages
            request = partial(judge.judge_request, rubric, question.answer, conversation, self.config.judge)
            behind = judge.background(question.answer.replies[-1:])
            job = question.job(request(behind), partial(judge.objection, partial(judge.read_opinions, rubric)))
            jobs.append(job._replace(formerly=request({})) if behind else job)
        replies = replies_of(self.responders.recorders.of_model(self.config.judge), jobs)
        for question, reply in zip(questions, replies, strict=True):
            if not (usable := self._usable(question, "judge", reply)):
                continue
            with question.noting_errors("judge"):
                for opinion in judge.read_opinions(question.expected, usable[0]):
                    question.marks.opinions.append(opinion._replace(turn=question.turn))
                    if not opinion.passed:
                        message = f"expected {quote(opinion.criterion)}, got no: {quote(opinion.reason, 300)}"
                        question.marks.fail(question.turn, "judge", message)

    def _usable(self, question: _Question, check: str, *answers: _Usable | NoReply) -> list[_Usable]:
        """Return the answers, or none of them if one is missing or only guessed."""
        usable = []
        for answer in answers:
            if isinstance(answer, NoReply):
                question.marks.errors.append(Failure(check if answer.lacks == "reply" else answer.lacks, answer.error))
                return []
            usable.append(answer)
        return [] if any(map(self._is_guess, usable)) else usable

    def _outcome(self, marks: _Marks) -> Outcome:
        case = marks.draw.case
        status = marks.status
        outcome = Outcome(case, marks.transcript, status, (*marks.failures, *marks.errors), tuple(marks.opinions))
        if not self.suite.reviews or not outcome.is_answered:
            return outcome
        review = self.suite.reviews.get(review_key(case, marks.transcript))
        # Nobody can vouch for a check that did not run.
        if not review or review.verdict == status or (review.verdict == "pass" and marks.errors):
            return outcome._replace(review=review)
        failures = (Failure("review", review.reason),) if review.verdict == "fail" else ()
        return outcome._replace(
            status=review.verdict, failures=failures, review=review, overruled=True, excused=outcome.failures
        )


def _hides_calls(draw: Draw, answer: Answer) -> bool:
    return draw.side.target.can.runs_tools and "tool_calls" not in (answer.fields or {})


def _read(marks: _Marks, turn: int, request: Callable[[], Request]) -> Answer | None:
    """Return the turn's answer. If there is nothing to check, note why in the marks and return None."""
    reply = marks.transcript[turn]
    if isinstance(reply, NoReply):
        marks.errors.append(Failure(reply.lacks, reply.error, is_outage=reply.is_outage))
        return None
    try:
        answer = None if reply.flaw else read_answer(reply.text, request, replies_in(marks.transcript[: turn + 1]))
    except UserError as error:
        marks.errors.append(Failure("reply", f"the reply cannot be checked: {error.message}"))
        return None
    if not answer or not answer.body:
        marks.fail(turn, "reply", f"the reply was {reply.flaw or 'empty'}")
        return None
    if broken := next(filter(has_broken_arguments, reply.calls), None):
        marks.fail(turn, "reply", f"the arguments of {broken.name} are broken JSON: {quote(broken.arguments)}")
    return answer
