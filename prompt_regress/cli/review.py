"""Overrule the checks with your own verdict on a reply. It holds for that exact reply, and is meant to be committed.

Without --verdict, walks through the cases tagged unreviewed, to confirm, correct or drop each. If there is none, it
walks through the replies that fail and have no review yet. Only recorded replies are shown.

examples:
  prompt-regress review v2
  prompt-regress review v2 --case NQ_01 --verdict pass --reason "a fair paraphrase"
  prompt-regress review --sample 10%        how well does the judge agree with you?
"""

import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import suppress
from math import ceil
from typing import NamedTuple

from prompt_regress.analysis.agreement import TRUSTWORTHY_KAPPA, agreement
from prompt_regress.cli import console, flags
from prompt_regress.cli.review_cases import walk_through_cases
from prompt_regress.domain import Outcome, Review, Side, digest
from prompt_regress.engine.addresses import Address, open_on_sides, pair_at, side_at
from prompt_regress.engine.engine import Engine
from prompt_regress.engine.options import Options
from prompt_regress.engine.work import open_one
from prompt_regress.errors import UserError
from prompt_regress.formats.amounts import counted
from prompt_regress.gate.comparison import EXIT_CODES, Comparison
from prompt_regress.reports.figures import NO_WORSE, as_judged
from prompt_regress.store.keys import review_key
from prompt_regress.store.reviews import reviews_file, save_review

_PLACEHOLDER = "say why"  # in the command that the reports of the first release offer


def _portion(text: str) -> str:
    if not re.fullmatch(r"[1-9][0-9]{0,8}|(100|[0-9]{1,2}(\.[0-9]{1,6})?)%", text):
        raise ArgumentTypeError(f"expected a number of replies or a share such as 10%, found {text!r}")
    return text


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "version", nargs="?", metavar="VERSION", help="[REV:]VERSION[@TARGET]; default: the version in use"
    )
    flags.add_target(parser, "whose replies (default: the config's target)")
    parser.add_argument(
        "--repeat", type=flags.count_flag("repeat"), default=1, metavar="N", help="N samples of each case"
    )
    parser.add_argument("--replies", action="store_true", help="walk through replies, though cases are unreviewed")
    parser.add_argument("--all", action="store_true", help="walk through passing and reviewed replies too")
    parser.add_argument("--sample", dest="portion", type=_portion, metavar="SHARE", help="of the judged replies")
    parser.add_argument("--seed", type=flags.count_flag("seed"), default=0, metavar="N", help="draw another sample")
    flags.add_show_holdout(parser)
    flags.add_filters(parser)
    group = parser.add_argument_group("one verdict, with --case")
    group.add_argument("--verdict", choices=("pass", "fail", "none"), help="none takes a review back")
    group.add_argument("--reason", metavar="TEXT")
    group.add_argument("--reply", metavar="NAME", help="the reply's name from a report, to be sure that it is the same")
    parser.set_defaults(offline=True)  # nobody can have read a reply that is not recorded yet


def execute(options: Options, arguments: Namespace) -> int:
    if arguments.verdict in ("pass", "fail") and arguments.case and arguments.reason is None and sys.stdin.isatty():
        with suppress(EOFError):
            arguments.reason = console.ask("Why?")
    if arguments.verdict and not (arguments.case and (arguments.verdict == "none" or (arguments.reason or "").strip())):
        raise UserError("a verdict needs a case and a reason", "Add --case ID and --reason TEXT.")
    if arguments.verdict != "none" and (arguments.reason or "").strip().lower() == _PLACEHOLDER:
        raise UserError(f"{_PLACEHOLDER!r} only holds the place of a reason", "Put your own words after --reason.")
    options = options._replace(sides=[arguments.version] if arguments.version else [])
    engine, (address,) = open_on_sides(open_one(options, console.LISTENER), console.LISTENER)
    with engine:
        is_about_replies = arguments.replies or arguments.verdict or arguments.portion or arguments.all
        cases = [case for case in engine.selection.unreviewed if arguments.show_holdout or not case.held_out]
        side = side_at(address, engine)
        if cases and not is_about_replies:
            walk_through_cases(cases, side, engine)
            return 0
        return _review(_Reviewer(engine, side, _compared(engine, side, address)), arguments)


def _compared(engine: Engine, side: Side, address: Address) -> Comparison | None:
    """Return the pairs that `compare` has judged: against the reference or, once this side is that, the anchor."""
    if not any(case.compare for case in engine.selection.cases):
        return None
    olds: list[Side | None] = [engine.references.anchor(side.target.name, side), engine.baseline]
    with suppress(UserError):
        olds.insert(0, pair_at([address], engine)[0])
    at_first = Engine(engine.runner, engine.selection, engine.rules._replace(confirm=False), engine.base)
    comparisons = (at_first.diff(old, side) for old in olds if old)
    return next((one for one in comparisons if one.preferences), None)


class _Reviewer(NamedTuple):
    """The side whose replies are reviewed, and the engine that stores the reviews."""

    engine: Engine
    side: Side
    compared: Comparison | None

    @property
    def file(self) -> str:
        return reviews_file(self.engine.suite.store)

    def save(self, outcome: Outcome, review: Review | None) -> tuple[bool, str]:
        """Store a review and check the case again. Return whether it now has that verdict, and a sentence on that."""
        key, id = review_key(outcome.case, outcome.transcript), outcome.case.id
        save_review(self.engine.suite.store, key, review)
        if not review:
            return True, f"This reply to {id} now has no review."
        self.engine.suite.reviews[key] = review
        case = self.engine.runner.run([self.side], [outcome.case])[0].outcomes[id]
        same = [one for one in case.samples if review_key(one.case, one.transcript) == key]
        if stuck := next((one for one in same if one.status != review.verdict), None):
            why = f"a review cannot pass a check that could not run ({stuck.failures[-1].check})"
            return False, f"The review is stored, but this reply to {id} does not count as a pass yet: {why}."
        counts = f"This reply to {id} now counts as a {review.verdict}"
        if case.status == review.verdict:
            return True, f"{counts}."
        state = {"pass": "passes", "fail": "fails", "error": "is unverified"}[case.status]
        return (
            False,
            f"{counts}, but the case still {state}, with {case.passes} of {len(case.samples)} samples passing.",
        )


def _review(reviewer: _Reviewer, arguments: Namespace) -> int:
    (result,) = reviewer.engine.runner.run([reviewer.side], reviewer.engine.selection.cases)
    samples = [sample for outcome in result.outcomes.values() for sample in outcome.samples]
    if compared := reviewer.compared:
        samples += [as_judged(compared, id) for id in compared.preferences]  # in the place of the same replies
    replies = list({review_key(s.case, s.transcript): s for s in samples if s.is_answered}.values())
    if errors := [sample.failures[-1].message for sample in samples if not sample.is_answered]:
        console.warn(f"{counted(len(errors), 'case')} cannot be reviewed before a `run`: {errors[0]}")
    if not replies:
        return EXIT_CODES["unverified"]
    if arguments.reply:
        replies = [reply for reply in replies if review_key(reply.case, reply.transcript)[1] == arguments.reply]
    if arguments.verdict:
        return _take_verdict(reviewer, arguments, replies)
    replies = [reply for reply in replies if arguments.show_holdout or not reply.case.held_out]
    if arguments.portion:
        return _audit_judge(reviewer, arguments, replies)
    everything = arguments.all or arguments.case
    _walk(reviewer, [r for r in replies if everything or (r.status != "pass" and not r.review)], blind=False)
    return 0


def _take_verdict(reviewer: _Reviewer, arguments: Namespace, replies: list[Outcome]) -> int:
    if not replies:
        raise UserError(
            f"the reply {arguments.reply} is no longer this case's", "Run again, and look at the new reply."
        )
    if len(replies) > 1:
        raise UserError(
            f"a verdict is for one reply, but {len(replies)} are selected", "Name one --case, and its --reply."
        )
    (outcome,) = replies
    review = None if arguments.verdict == "none" else Review(arguments.verdict, arguments.reason.strip())
    holds, effect = reviewer.save(outcome, review)
    console.say(f"{effect} Commit {reviewer.file}.", "" if holds else "warn")
    return 0


def _audit_judge(reviewer: _Reviewer, arguments: Namespace, replies: list[Outcome]) -> int:
    judged = sorted((reply for reply in replies if reply.opinions), key=lambda r: digest([arguments.seed, r.case.id]))
    if not judged:
        raise UserError(
            "no reply has a judge's verdict",
            "Give cases a 'judge' check, or `compare` and an edit, and `run` them first.",
        )
    portion = arguments.portion
    drawn = judged[: ceil(float(portion[:-1]) * len(judged) / 100) if portion.endswith("%") else int(portion)]
    reviewed = _walk(reviewer, [reply for reply in drawn if not reply.review], blind=True)
    found = agreement([reply for reply in drawn if reply.review] + reviewed)
    if not found.total:
        return EXIT_CODES["unverified"]
    kappa = "kappa needs both passes and failures" if found.kappa is None else f"kappa {found.kappa:.2f}"
    console.say(f"The judge agrees with you on {found.agreed} of {counted(found.total, 'reply', 'replies')}: {kappa}.")
    if found.kappa is not None and found.kappa < TRUSTWORTHY_KAPPA:
        console.warn(
            f"a kappa below {TRUSTWORTHY_KAPPA} is too low to trust. Sharpen the criteria, or use a stronger judge"
        )
    return 0


def _walk(reviewer: _Reviewer, replies: list[Outcome], blind: bool) -> list[Outcome]:
    """Ask for a verdict on each reply. `blind` hides what the checks said, so that it cannot sway the person."""
    reviewed = []
    try:
        for number, outcome in enumerate(replies, 1):
            console.say(f"[{number}/{len(replies)}] {outcome.case.id} in {outcome.case.category}", "strong")
            _show(outcome, reviewer.compared, blind)
            while (key := console.ask("[p]ass, [f]ail, [s]kip or [q]uit?").lower()[:1]) not in ("p", "f", "s", "q"):
                pass
            if key == "q":
                break
            if key != "s":
                while not (reason := console.ask("Why?")):
                    pass
                review = Review("pass" if key == "p" else "fail", reason)
                holds, effect = reviewer.save(outcome, review)
                if not holds and not blind:
                    console.say(effect, "warn")
                reviewed.append(outcome._replace(review=review))
            console.say("")
    except EOFError:
        console.say("")
    if reviewed or not blind:
        done = f"Stored {counted(len(reviewed), 'review')}."
        if reviewed:
            done += f" Commit {reviewer.file}."
        console.say(done if replies else "No failing reply is waiting for a review. --all walks through the others.")
    return reviewed


def _show(outcome: Outcome, compared: Comparison | None, blind: bool) -> None:
    say = console.say_labelled
    for turn, reply in zip(outcome.case.turns, outcome.transcript, strict=False):
        say("query", turn.query)
        say("reply", reply.text)
        for rubric in (check.expected for check in turn.checks if check.field == "judge"):
            for label, text in (("reference", rubric.reference), ("context", rubric.context)):
                if text:
                    say(label, text, "faint")
            say("criteria", "\n".join(rubric.criteria), "faint")
    if compared and compared.reference and outcome.case.compare and outcome.case.id in compared.preferences:
        say("before", "\n".join(reply.text for reply in compared.reference.outcomes[outcome.case.id].transcript))
        say("criteria", "\n".join([NO_WORSE, *outcome.case.compare.expected]), "faint")
    if not blind:
        say("checks", "\n".join(f"{f.check}: {f.message}" for f in outcome.failures) or "pass", "warn")
        if outcome.review:
            say("reviewed", f"{outcome.review.verdict}: {outcome.review.reason}")
