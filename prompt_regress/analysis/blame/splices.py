"""Ways to change one line of a prompt in the file that spells it. Only reading the file back tells which is right.

The file may be YAML, JSON, TOML, code or a template, so the line may be escaped, folded or cut into several literals.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from prompt_regress.analysis.blame.edit import Pair, align
from prompt_regress.formats.values import shared_start

_MAX_PLACES = 6  # at which the same words may stand
_JOINT = r"""["'`]\s*\+?\s*[frb]?["'`]|\\\n\s*"""  # between two literals, or in a line that goes on
_GAP = rf"(?:{_JOINT})?\s+(?:{_JOINT})?\s*"
_SPELLINGS = {'"': r'\\?"', "'": r"(?:\\'|''?)", "\\": r"\\\\?", "{": r"\{\{??", "}": r"\}\}?", "\t": r"(?:\t|\\t)"}
_SPELLINGS |= {"`": r"\\?`", "$": r"\\?\$"}
_PLACEHOLDER = r"\{\{ ?[^\W\d][\w.]* ?\}\}|\{[^\W\d][\w.]*\}"  # which JavaScript may spell `${name}`
_AROUND = 2  # lines of syntax before and after the texts of an example or a tool


class Splice(NamedTuple):
    now: str | None  # the line as it is; None to put one back
    wanted: str | None  # None to take it out
    previous: str = ""  # the nearest lines that say something
    following: str = ""
    until: str = ""  # the last line, if whole messages or tools are taken out


def line_splices(
    now: str, wanted: str, pair: Callable[[list[str], list[str]], Iterator[Pair]] = align
) -> Iterator[Splice]:
    pairs = list(pair(wanted.split("\n"), now.split("\n")))
    loses_words = any(line is None and present and present.strip() for line, present in pairs)
    for number, (line, present) in enumerate(pairs):
        goes_with_its_paragraph = loses_words and line is None and not (present or "").strip()
        if line != present and not goes_with_its_paragraph:
            previous = next((one for one, _ in reversed(pairs[:number]) if one and one.strip()), "")
            following = next((one for _, one in pairs[number + 1 :] if one and one.strip()), "")
            yield Splice(present, line, previous, following)


def spliced(source: str, splice: Splice, is_javascript: bool) -> Iterator[str]:
    """Yield the ways to make the change in this source, the tidiest first."""
    now, wanted = splice.now, splice.wanted
    if now is None:
        yield from _put_back(source, splice, is_javascript)
    elif splice.until:
        yield from _without_lines(source, now, splice.until)
    elif wanted is None:
        yield from _taken_out(source, splice)
    else:
        yield from _reworded(source, now, wanted, is_javascript)


def _pattern(text: str) -> str:
    def spelling(token: str) -> str:
        if token.isspace() and "\t" not in token:
            return _GAP
        if len(token) > 1 and token.startswith("{"):
            name = re.escape(token.strip("{ }"))
            return rf"(?:\$\{{\s*{name}\s*\}}|{''.join(map(spelling, token))})"
        if token.isascii():
            return _SPELLINGS.get(token) or re.escape(token)
        return rf"(?:{re.escape(token)}|(?i:{re.escape(json.dumps(token)[1:-1])}))(?:{_JOINT})?"

    return "".join(map(spelling, re.findall(rf"{_PLACEHOLDER}| +|.", text)))


def _places(source: str, *parts: str) -> list[re.Match[str]]:
    """Find the text, with a group for each part. Places that fill their line come first: others may be comments."""
    pattern = "".join(f"({_pattern(part)})" for part in parts)
    found = [match for match in re.finditer(pattern, source) if match[0]]
    return sorted(found, key=lambda match: len("".join(_rest_of_lines(match)).strip()))[:_MAX_PLACES]


def _rest_of_lines(match: re.Match[str]) -> tuple[str, str]:
    """Return what stands before the match on its first line, and after it on its last, with the line break."""
    before, after = match.string[: match.start()], match.string[match.end() :]
    return before[before.rfind("\n") + 1 :], after[: after.find("\n") + 1 or None]


def _spellings(text: str) -> list[str]:
    escaped = json.dumps(text, ensure_ascii=False)[1:-1]
    only_backslashes = text.replace("\\", "\\\\")
    plain = [text, escaped, only_backslashes.replace("'", "\\'"), text.replace("'", "''"), only_backslashes]
    doubled = [one.replace("{", "{{").replace("}", "}}") for one in plain]
    return list(dict.fromkeys([*plain, *doubled]))


def _spellings_at(place: re.Match[str], text: str, is_javascript: bool) -> list[str]:
    """In JavaScript, `{{name}}` would read back the same as `${name}`, but only one of them is what the code fills."""
    if not is_javascript:
        return _spellings(text)

    def variable(found: re.Match[str]) -> str:
        is_the_apps_own = re.search(rf"(?<!\$){re.escape(found[0])}", place.string)
        return found[0] if is_the_apps_own else f"${{{found[0].strip('{ }')}}}"

    in_template = re.sub(r"[\\`]|\$(?=\{)", r"\\\g<0>", text)
    return list(dict.fromkeys(re.sub(_PLACEHOLDER, variable, one) for one in (in_template, *_spellings(text))))


def _reworded(source: str, now: str, wanted: str, is_javascript: bool) -> Iterator[str]:
    """Replace only the words that differ, so that the rest keeps its folding."""
    ours, theirs = (re.findall(rf"{_PLACEHOLDER}|\s+|\w+|.", text) for text in (now, wanted))
    start = shared_start(ours, theirs)
    end = shared_start(ours[start:][::-1], theirs[start:][::-1])
    parts = ("".join(ours[:start]).lstrip(), "".join(ours[start : len(ours) - end]), "".join(ours[len(ours) - end :]))
    for place in _places(source, *parts):
        for text in _spellings_at(place, "".join(theirs[start : len(theirs) - end]), is_javascript):
            yield source[: place.start(2)] + text + source[place.end(2) :]


def _taken_out(source: str, splice: Splice) -> Iterator[str]:
    assert splice.now is not None
    if not splice.now.strip():  # a blank line has no words to be found by
        for place in _places(source, splice.previous.strip()):
            yield source[: place.end()] + re.sub(r"\A(\\n|\n[ \t]*(?=\n))", "", source[place.end() :])
        return
    for place in _places(source, splice.now.strip()):
        before, after = source[: place.start()], source[place.end() :]
        lead, trail = _rest_of_lines(place)
        above, below = before.removesuffix(lead), after.removeprefix(trail)
        # A paragraph goes with a blank line, and so does a line of a folded text.
        yield (above.removesuffix("\n") if above.endswith("\n\n") else above) + below
        yield above + below
        yield above + below.removeprefix("\n")
        for breaks in (1, 2):
            yield before + re.sub(rf"\A *(\\n *|\n[ \t]*){{{breaks}}}", "", after)
            yield re.sub(rf"(\\n *|\n[ \t]*){{{breaks}}}\Z", "", before) + after
        yield re.sub(r"""\\n(["'`])\s*\+?\s*f?["'`]\Z""", "", before) + after  # the last of several literals


def _put_back(source: str, splice: Splice, is_javascript: bool) -> Iterator[str]:
    assert splice.wanted is not None
    for neighbour, is_previous in ((splice.previous, True), (splice.following, False)):
        for place in _places(source, neighbour.strip()):
            lead, trail = _rest_of_lines(place)
            own_indent = neighbour[: len(neighbour) - len(neighbour.lstrip())]
            margin = lead.removesuffix(own_indent)
            # Where the neighbour shares its line with a name or a quote, the next line shows the text's indent.
            indent = margin if not margin.strip() else re.split(r"\S|\n", source[place.end() + len(trail) :])[0]
            at = place.end() if is_previous else place.start() - len(lead) + len(margin)
            edge = place.end() + len(trail) if is_previous else place.start() - len(lead)
            for text in _spellings_at(place, splice.wanted, is_javascript):
                whole_line = (margin + text + trail).rstrip(" \t") if text or trail.strip() else trail
                for blank_lines in ("", "\n"):
                    added = blank_lines + whole_line if is_previous else whole_line + blank_lines
                    yield source[:edge] + added + source[edge:]
                summand = [f"\\n{margin[-1]} +\n{margin}"] if is_javascript and margin.strip() in ('"', "'") else []
                for joint in ("\n" + indent, "\n", "\\n" + trail + margin, *summand, "\\n"):
                    yield source[:at] + (joint + text if is_previous else text + joint) + source[at:]


def _without_lines(source: str, first: str, last: str) -> Iterator[str]:
    lines = source.split("\n")
    for opening in _places(source, first.strip()):
        start = source.count("\n", 0, opening.start())
        closing = re.compile(_pattern(last.strip())).search(source, opening.start())
        end = source.count("\n", 0, closing.end()) + 1 if closing else start + 1
        for more_before in range(min(_AROUND, start) + 1):
            for more_after in range(_AROUND + 1):
                yield "\n".join(lines[: start - more_before] + lines[end + more_after :])
