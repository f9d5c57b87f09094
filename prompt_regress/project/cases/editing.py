"""Change or remove one case in its golden file, and leave the other lines as they are."""

import json
from typing import Any

from prompt_regress.domain import Case
from prompt_regress.errors import UserError
from prompt_regress.files.writing import saved_like, write_atomically
from prompt_regress.formats import json_document, yaml
from prompt_regress.formats.values import Map, decode, verbatim
from prompt_regress.formats.yaml.writing import field_lines
from prompt_regress.project.cases.golden import GoldenReader, entries_of
from prompt_regress.project.folders import suffix
from prompt_regress.project.load import Suite


class WrittenCase:
    """A case as its file has it now, without defaults."""

    def __init__(self, suite: Suite, case: Case) -> None:
        self.suite, self.file = suite, case.place.file
        self.refusal = UserError(f"cannot change {case.id} here", "Edit it by hand.").at(*case.place[:2])
        if suffix(self.file) not in (".yaml", ".yml", ".jsonl"):
            raise self.refusal
        self.content = suite.tree.read(self.file)
        self.lines = decode(self.content).split("\n")
        places = {one.id: one.place for one in self._cases(self.lines)}
        self.entries = self._entries(self.lines)
        entry = next((one for one in self.entries if case.id in places and one.line == places[case.id].line), None)
        if entry is None:
            raise self.refusal
        self.entry = entry
        self.fields: dict[str, Any] = verbatim(entry)

    def drop(self) -> None:
        start = self.entry.line - 1
        end = start + 1 if suffix(self.file) == ".jsonl" else self._end_of(max(self.entry.lines.values()))
        self._save(self.lines[:start] + self.lines[end:], None)

    def change(self, changes: dict[str, Any]) -> None:
        """Set fields that the case already has. An empty list removes one."""
        wanted = {key: value for key, value in (self.fields | changes).items() if value != [] or key not in changes}
        lines = list(self.lines)
        if suffix(self.file) == ".jsonl":
            lines[self.entry.line - 1] = json.dumps(wanted, ensure_ascii=False)
        else:
            for key in sorted(changes, key=self.entry.line_of, reverse=True):
                start = self.entry.line_of(key) - 1
                lead = lines[start][: _depth(lines[start])]
                is_kept = key in wanted or "-" in lead  # the first field carries the dash
                own = field_lines(key, changes[key]) if is_kept else []
                wanted |= {key: changes[key]} if is_kept else {}
                indented = [(" " * len(lead) if n else lead) + line for n, line in enumerate(own)]
                lines[start : self._end_of(start + 1)] = indented
        self._save(lines, wanted)

    def _end_of(self, key_line: int) -> int:
        """Return the number of the last line of that key's value."""
        depth, end = _depth(self.lines[key_line - 1]), key_line
        for number, line in enumerate(self.lines[key_line:], key_line + 1):
            indent = len(line) - len(line.lstrip())
            if line.strip() and indent <= depth and not line[depth:].startswith("- "):
                break
            end = number if line.strip() else end
        return end

    def _save(self, lines: list[str], wanted: dict[str, Any] | None) -> None:
        """Write the lines, once reading them back has proved that nothing else changed."""
        expected = [wanted if one is self.entry else verbatim(one) for one in self.entries]
        try:
            is_right = verbatim(self._entries(lines)) == list(filter(None, expected))
        except UserError:
            is_right = False
        if not is_right:
            raise self.refusal
        self._cases(lines)
        path, text = self.suite.tree.root / self.file, "\n".join(lines)
        write_atomically(path, [saved_like(self.content, text)])

    def _entries(self, lines: list[str]) -> list[Map]:
        parse = json_document.loads_lines if suffix(self.file) == ".jsonl" else yaml.loads_located
        return entries_of(parse("\n".join(lines)))[0]

    def _cases(self, lines: list[str]) -> list[Case]:
        reader = GoldenReader(self.suite.tree, self.suite.config)
        cases = reader.document(self.file, "\n".join(lines))
        if reader.errors:
            raise reader.errors[0]
        return cases


def _depth(line: str) -> int:
    """Return the column of a line's key."""
    return len(line) - len(line.lstrip(" -"))
