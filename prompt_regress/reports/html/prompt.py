"""The prompt's diff, with the changed words marked and the lines' numbers in their files."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby

from prompt_regress.analysis.blame.edit import align
from prompt_regress.analysis.blame.request_edit import changed_files
from prompt_regress.domain import Code
from prompt_regress.formats.amounts import counted, listed
from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.sent_requests import answered_pairs, same_model_replies, same_requests
from prompt_regress.reports.html.markup import text
from prompt_regress.reports.prompt_diff import Mark, lines_of, prompt_lines

_CONTEXT_LINES = 3
_MAX_WORDS = 5000  # of a line whose words are compared
_TAGS = {"+": "ins", "-": "del", " ": "div"}


def prompt_markup(comparison: Comparison) -> str:
    """Render the prompt's diff, and fold the lines that are far from any change."""
    version = comparison.candidate.side.version
    lines = prompt_lines(comparison)
    if not comparison.reference and not isinstance(version.subject, Code):
        lines = [(" ", line) for line in lines_of(version.subject, with_user=True)]
    changed = [n for n, (mark, _) in enumerate(lines) if mark != " "]
    near = {n + step for n in changed for step in range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)}
    old = _numbers(lines, "+", comparison.reference.side.version.source if comparison.reference else "")
    new = _numbers(lines, "-", version.source)
    rows = []
    for n, ((mark, _), words) in enumerate(zip(lines, _with_words_marked(lines), strict=True)):
        tag, number = _TAGS[mark], (old if mark == "-" else new).get(n, "")
        rows.append(f'<{tag} data-mark="{mark}" data-line="{number}">{words}</{tag}>')
    parts = []
    for is_shown, group in groupby(range(len(rows)), near.__contains__):
        some = [rows[n] for n in group]
        summary = f"<summary>{counted(len(some), 'unchanged line' if comparison.reference else 'line')}</summary>"
        parts.append("".join(some) if is_shown else f"<details>{summary}{''.join(some)}</details>")
    return (
        f'<div class="diff">{"".join(parts)}</div>' if parts else f'<p class="legend">{text(_no_line(comparison))}</p>'
    )


def _no_line(comparison: Comparison) -> str:
    reference, candidate = comparison.reference, comparison.candidate
    old, new = reference and reference.side.version.subject, candidate.side.version.subject
    if not (reference and isinstance(old, Code) and isinstance(new, Code) and answered_pairs(reference, candidate)):
        return "No line differs."
    if not same_requests(reference, candidate):
        return "The requests differ, but in no line of a prompt that can be shown here. See each case's steps."
    files = changed_files(old, new)
    is_cause = files and (comparison.broken or comparison.fixed) and same_model_replies(reference, candidate)
    cause = f", so the code is the cause. Changed: {listed(files, 10)}" if is_cause else "."
    return f"The requests are the same as before{cause}"


def _numbers(lines: list[tuple[Mark, str]], other_mark: Mark, source: str) -> dict[int, int]:
    """Find the numbers of the lines that stand in the source as they are, in their order."""
    written, numbers, at = source.split("\n"), dict[int, int](), 0
    for position, (mark, line) in enumerate(lines):
        if mark != other_mark and line.strip():
            ahead = range(at, len(written) if not numbers else min(at + 50, len(written)))
            exact = (n for n in ahead if written[n].strip() == line.strip())
            found = next(exact, None)
            found = next((n for n in ahead if line.strip() in written[n]), None) if found is None else found
            if found is not None:
                numbers[position], at = found + 1, found + (written[found].strip() == line.strip())
    return numbers


def _with_words_marked(lines: list[tuple[Mark, str]]) -> Iterator[str]:
    for is_kept, group in groupby(lines, lambda line: line[0] == " "):
        some = list(group)
        old, new = ([] if is_kept else [line for mark, line in some if mark == wanted] for wanted in "-+")
        marked: dict[tuple[str, str], str] = {}
        for was, now in align(old, new):
            if was and now:
                marked["-", was], marked["+", now] = _marked(was, now), _marked(now, was)
        yield from (marked.get(line) or text(line[1]) for line in some)


def _marked(line: str, other: str) -> str:
    ours, theirs = (re.findall(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+|\s+|.", one) for one in (line, other))
    if len(ours) + len(theirs) > _MAX_WORDS:
        return text(line)
    pieces = (
        (tag, "".join(ours[start:end])) for tag, start, end, _, _ in SequenceMatcher(None, ours, theirs).get_opcodes()
    )
    return "".join(
        text(piece) if tag == "equal" or not piece else f"<mark>{text(piece)}</mark>" for tag, piece in pieces
    )
