"""What `coverage` found, in each format."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from prompt_regress.analysis.blame.edit import Change
from prompt_regress.analysis.coverage.search import Coverage, Line, Status
from prompt_regress.analysis.coverage.suggesting import Suggestions
from prompt_regress.domain import Code
from prompt_regress.formats.amounts import counted, listed, percent
from prompt_regress.formats.passages import Passage
from prompt_regress.reports import costs, json, markdown, naming, next_steps, remarks
from prompt_regress.reports.html import page
from prompt_regress.reports.html.markup import bullets, text
from prompt_regress.reports.report import Format
from prompt_regress.reports.suite import SuiteReport, heading
from prompt_regress.reports.terminal import Screen, join_blocks

_TONES: dict[Status, str] = {
    "guarded": "good",
    "harmful": "bad",
    "unguarded": "warn",
    "unchecked": "faint",
    "unsent": "warn",
}
_MEANING = (
    '"Unguarded" means that no case notices when the line is left out. It does not mean that the line is useless.'
)
_STYLE = """.coverage { width: 100%; } .coverage td { vertical-align: top; }
.coverage th, .coverage td:first-child, .coverage td:nth-child(2) { white-space: nowrap; }
.coverage tr.warn, .coverage tr.bad { background: var(--wash); }"""


class Covered(NamedTuple):
    """One suite's part of the report."""

    report: SuiteReport
    found: Coverage
    suggestions: Suggestions | None = None
    unsent: Sequence[Passage] = ()  # prompts in the code that no case sends

    @property
    def rows(self) -> list[Line]:
        """Return the lines that were tried, and the first line of each prompt that is not sent."""
        firsts = (Change(None, one.lines[0].shown, one.lines[0].number, one.file) for one in self.unsent)
        return [*self.found.lines, *(Line(change, "unsent") for change in firsts)]

    @property
    def title(self) -> str:
        return f"Coverage of {self.found.result.side.version.file}"

    def file_of(self, line: Line) -> str:
        version = self.found.result.side.version
        return line.change.file or ("" if isinstance(version.subject, Code) else version.file)

    def place(self, line: Line) -> str:
        file, number = self.file_of(line), str(line.change.line or "")
        return number if file in ("", self.found.result.side.version.file) else f"{file}:{number}"

    def cases(self, line: Line) -> str:
        ids = listed(line.broken or line.fixed, self.report.most(5))
        return f"without it these pass: {ids}" if line.fixed else ids


def render(parts: dict[str, Covered], format: Format, screen: Screen) -> str:
    """Render the coverage of all suites. A project without suites has one part, with no name."""
    if format == "json":
        return json.dumps(_data(parts[""]) if "" in parts else {"suites": {n: _data(one) for n, one in parts.items()}})
    if format == "html":
        return page("Coverage", "".join(map(_html, parts.values())), "", _STYLE)
    if format == "markdown":
        share = markdown.MAX_BYTES // len(parts) - 100
        return "\n".join(markdown.fitted([], share, _markdown(one)) for one in parts.values())
    return "\n".join((f"{heading(name, screen)}\n" if name else "") + _text(one, screen) for name, one in parts.items())


def _summary(part: Covered) -> str:
    found = part.found
    if not found.lines:
        return "The prompt has no instruction that could be left out."
    guarded = len(found.having("guarded"))
    others = [f"{len(found.having(one)):,} {one}" for one in _TONES if one != "guarded" and found.having(one)]
    share = f"{guarded:,} of {counted(len(found.lines), 'line')} guarded ({percent(guarded / len(found.lines))})"
    return f"{'; '.join([share, *others])}."


def _notes(part: Covered) -> Iterator[str]:
    if unguarded := part.found.having("unguarded"):
        tokens, total = (sum(line.tokens for line in lines) for lines in (unguarded, part.found.lines))
        yield f"The unguarded lines cost about {tokens:,} tokens on each call, of {total:,} for all lines. {_MEANING}"
        if not part.suggestions:
            version = part.found.result.side.version.name
            yield f"To have cases written for them: {part.report.command('coverage', version, '--suggest')}"
    if part.unsent:
        yield f"{remarks.never_sent([one.pointer for one in part.unsent])} They are no part of the share."
    if done := part.suggestions:
        kept = f" They are in {done.file}; confirm them with: {part.report.command('review')}" if done.kept else ""
        proposed = counted(done.proposed, "proposed case")
        yield f"Kept {done.kept:,} of {proposed}: those that pass with their line and fail without it.{kept}"
    yield from (str(next_steps.gap_advice(part.report, gap)) for gap in part.found.gaps[:5])


def _text(part: Covered, screen: Screen) -> str:
    width = max((len(part.place(line)) for line in part.rows), default=0)
    rows = []
    for line in part.rows:
        start = f"{line.status:<9}  {part.place(line):>{width}}  "
        rows += screen.wrap(start + line.change.text, _TONES[line.status], hang=len(start))
        rows += screen.wrap(part.cases(line), "faint", indent=len(start) + 2) if part.cases(line) else []
    return join_blocks(
        [
            screen.wrap(f"{part.title}: {naming.scope(part.report)}", "strong"),
            rows,
            screen.paragraphs(costs.usage_lines(part.report.findings.usage), "faint"),
            [*screen.paragraphs(_notes(part)), screen.line(_summary(part), "strong")],
        ]
    )


def _markdown(part: Covered) -> Iterator[str]:
    yield f"### {markdown.escape(f'{part.title}: {_summary(part)}')}"
    yield from map(markdown.escape, [naming.closed(naming.scope(part.report)), *_notes(part)])
    rows = [[line.status, part.place(line), line.change.text, part.cases(line)] for line in part.rows]
    yield markdown.table(["Mark", "Line", "Instruction", "Cases"], rows)


def _html(part: Covered) -> str:
    rows = "".join(
        f'<tr class="{_TONES[line.status]}"><td><span class="badge">{line.status}</span></td>'
        f'<td class="about">{text(part.place(line))}</td><td>{text(line.change.text)}</td>'
        f'<td class="about">{text(part.cases(line))}</td></tr>'
        for line in part.rows
    )
    return f"""<header>
<p class="scope">prompt-regress · {text(naming.scope(part.report))}</p>
<h1>{text(part.title)}</h1>
<p class="reason">{text(_summary(part))}</p>
{bullets(map(text, _notes(part)))}
</header>
<h2>Instructions</h2>
<table class="coverage"><tr><th>Mark</th><th>Line</th><th>Instruction</th><th>Cases</th></tr>{rows}</table>"""


def _data(part: Covered) -> dict[str, Any]:
    found, done = part.found, part.suggestions
    return {
        "version": found.result.side.version.name,
        "lines": [
            {
                "text": line.change.text,
                "file": part.file_of(line) or None,
                "line": line.change.line or None,
                "status": line.status,
                "cases": line.broken or line.fixed,
                "tokens": line.tokens,
            }
            for line in part.rows
        ],
        "unguarded_tokens": sum(line.tokens for line in found.having("unguarded")),
        **({"suggested": {"proposed": done.proposed, "kept": done.kept, "file": done.file}} if done else {}),
        "gaps": json.gaps(found.gaps),
        "usage": json.usage(part.report),
    }
