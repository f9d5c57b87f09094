"""YAML's structure: the document, block and flow collections, anchors and merge keys.

Every method that reads a block node leaves the cursor on the next line with content.
"""

import re
from typing import Any

from prompt_regress.errors import UserError
from prompt_regress.formats.lazy_regex import lazy_regex
from prompt_regress.formats.values import MAX_DEPTH, Map, Typed, resolve, too_deep, typed
from prompt_regress.formats.yaml.scalars import BLOCK_PLAIN, FLOW_PLAIN, QUOTED, TAB_HINT, Scanner

MAX_ALIASED_NODES = 1_000_000
_CHARACTERS_PER_NODE = 200  # long texts count too, so that aliases cannot multiply one past the limit for a file

_CONTROL = lazy_regex(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_MARKER = lazy_regex(r"^(?:---|\.\.\.)(?=[ \t\n])", re.MULTILINE)
_BLANKS = lazy_regex(r"[ \t]*")
_LINE_END = lazy_regex(r"(?:[ \t]+(?:#[^\n]*)?)?\n(?:[ \t]*(?:#[^\n]*)?\n)*( *)")
_SIMPLE_KEY = lazy_regex(r"([A-Za-z_][A-Za-z0-9_]*):(?=[ \n])")
# Most lines of a golden file are `key: some words` or `key: [a, b]`. Taking them in one step halves the time.
_WORDS = r"\w[^\n\t:#,\[\]{}]*(?<! )"
_SIMPLE_ENTRY = lazy_regex(
    rf"([A-Za-z_][A-Za-z0-9_]*): (?:(\w[^\n\t:#]*(?<! ))|\[({_WORDS}(?:, {_WORDS})*)\])\n( *)(?=[^ \t\n#])"
)
_COLON = lazy_regex(r"[ \t]*:(?=[ \t\n])")
_NAME = lazy_regex(r"[&*]([^ \t\n,\[\]{}]+)")
_FLOW_GAP = lazy_regex(r"(?:[ \t\n]+(?:#[^\n]*)?)*")
_QUOTE_HINT = "If this is text, put it in quotes."
_MERGE = object()


class Parser(Scanner):
    def __init__(self, text: str, located: bool) -> None:
        super().__init__(text)
        self.located = located
        self.scalar = typed if located else resolve
        self.depth = 0
        self.anchors: dict[str, list[Any]] = {}  # a name's list is empty while its node is being read
        self.aliased_nodes = 0
        self.sizes: dict[int, tuple[int, int, Any]] = {}

    def document(self) -> Any:
        if control := _CONTROL.search(self.text):
            raise self.error(f"control character {control[0]!r}", "Remove it.", control.start())
        self.next_content()
        if self.text.startswith("%", self.pos):
            raise self.error("directives (%) are not supported", "Remove this line.")
        explicit = self.text.startswith("---", self.pos) and _MARKER.match(self.text, self.pos)
        self._cut_at_end_marker(self.pos + 3 if explicit else self.pos)
        try:
            if explicit:
                self.pos += 3
                value = self._value(-1, in_mapping=False)
            else:
                value = self._below(-1, in_mapping=False)
        except UserError as error:
            raise error if error.place.line else self.error(error.message, error.hint) from None
        if self.indent >= 0:
            raise self._misplaced()
        return value

    def _cut_at_end_marker(self, start: int) -> None:
        marker = _MARKER.search(self.text, start)
        if not marker:
            return
        rest = _LINE_END.match(self.text, marker.end())
        while rest and (again := _MARKER.match(self.text, rest.end())) and again[0] == "...":
            rest = _LINE_END.match(self.text, again.end())
        if marker[0] == "---" or not rest or rest.end() < len(self.text):
            raise self.error("a second document is not supported", "Keep one document in a file.", marker.start())
        self.text, self.has_final_break = self.text[: marker.start()], True
        if self.pos >= len(self.text):
            self.indent = -1

    # Block nodes

    def _value(self, parent: int, in_mapping: bool, anchored: bool = False) -> Any:
        """Read the node after `key:`, `-`, `---` or an anchor, on this line or below it."""
        text, pos = self.text, self.pos
        while text[pos] in " \t":
            pos += 1
        if text[pos] in "\n#":
            self._end_line()
            return self._below(parent, in_mapping, anchored)
        self.pos = pos
        return self._inline(parent, in_mapping, anchored)

    def _below(self, parent: int, in_mapping: bool, anchored: bool = False) -> Any:
        if self.indent > parent:
            if self._at_dash():
                return self._sequence(self.indent)
            if self._at_key():
                return self._mapping(self.indent)
            self._skip(_BLANKS)
            return self._inline(parent, in_mapping, anchored)
        if in_mapping and self.indent == parent and self._at_dash():
            return self._sequence(parent)
        return self.scalar("")

    def _inline(self, parent: int, in_mapping: bool, anchored: bool) -> Any:
        first = self.text[self.pos]
        if first in "&*" and anchored:
            raise self.error("an anchor cannot be followed by another anchor or an alias", "Remove one of them.")
        if first == "&":
            slot = self._anchor()
            slot.append(self._value(parent, in_mapping, anchored=True))
            return slot[0]
        if first in "|>":
            return self.block_scalar(parent)
        start = self.pos
        value = self._flow_node(parent, in_flow=False)
        self._end_line(start)
        return value

    def _sequence(self, indent: int) -> list[Any]:
        self._descend()
        items: list[Any] = []
        text = self.text
        while True:
            dash = self.pos
            self.pos += 1
            while text[self.pos] == " ":
                self.pos += 1
            if self._at_dash():
                items.append(self._sequence(indent + self.pos - dash))
            elif self._at_key():
                items.append(self._mapping(indent + self.pos - dash))
            else:
                self.pos = dash + 1
                items.append(self._value(indent, in_mapping=False))
            if self.indent != indent or not self._at_dash():
                break
        if self.indent > indent:
            raise self._misplaced()
        self.depth -= 1
        return items

    def _mapping(self, indent: int) -> dict[Any, Any]:
        self._descend()
        entries, line, scalar = [], self.line(self.pos), self.scalar
        next_line = line  # known without counting, as long as each entry takes one line
        while True:
            start = self.pos
            if (whole := _SIMPLE_ENTRY.match(self.text, start)) and len(whole[4]) <= indent and self.depth < MAX_DEPTH:
                name, word, words, next_indent = whole.groups()
                value = scalar(word) if word else [scalar(item) for item in words.split(", ")]
                own_line = next_line or self.line(start)
                entries.append((name if self.located else resolve(name), start, own_line, value))
                next_line = own_line + 1
                self.pos, self.indent = whole.end(), len(next_indent)
                if self.indent == indent:
                    continue
                break
            next_line = 0
            if simple := _SIMPLE_KEY.match(self.text, start):
                key, self.pos = simple[1] if self.located else resolve(simple[1]), simple.end()
            elif self._at_key():
                key = self._key(self._flow_node(len(self.text), in_flow=False), start)
                self._skip(_COLON)
            else:
                raise self._misplaced("expected 'key: value'")
            entries.append((key, start, self.line(start), self._value(indent, in_mapping=True)))
            if self.indent != indent:
                break
        if self.indent > indent:
            raise self._misplaced()
        self.depth -= 1
        return self._build(line, entries)

    def _at_dash(self) -> bool:
        return self.text[self.pos] == "-" and self.text[self.pos + 1] in " \t\n"

    def _at_key(self) -> bool:
        text, pos = self.text, self.pos
        if _SIMPLE_KEY.match(text, pos) or (text[pos] == ":" and _COLON.match(text, pos)):
            return True
        if text[pos] == "&" and (anchor := _NAME.match(text, pos)):
            pos = anchor.end()
            while text[pos] in " \t":
                pos += 1
        pattern = _NAME if text[pos] == "*" else QUOTED if text[pos] in "'\"" else BLOCK_PLAIN
        key = pattern.match(text, pos)
        if not key:
            return pos > self.pos and bool(_COLON.match(text, pos))
        return "\n" not in key[0] and bool(_COLON.match(text, key.end()))

    def _end_line(self, value_start: int | None = None) -> None:
        if end := _LINE_END.match(self.text, self.pos):
            self.pos = end.end()
            self.indent = len(end[1]) if self.pos < len(self.text) else -1
            return
        self._skip(_BLANKS)
        start = self.pos if value_start is None else value_start
        if self.text[self.pos] != ":":
            raise self.error("unexpected text after the value", "If all of it is text, put all of it in quotes.")
        if self.text[start] in "[{":
            raise self.error("a list or mapping as a key is not supported", _QUOTE_HINT, start)
        if "\t" in self.text[start - self.column(start) : start]:
            raise self.error("a tab is used as indentation", TAB_HINT, start)
        raise self.error("': ' inside a value", "Put the text in quotes; or, if a key starts here, mend its indent.")

    def _misplaced(self, message: str = "this line's indent fits nothing above it") -> UserError:
        if self.text[self.pos] == "\t":
            return self.error("a tab is used as indentation", TAB_HINT)
        if self.text.startswith(("<<<<<<<", "=======", ">>>>>>>"), self.pos):
            return self.error("a git conflict marker", "Finish the merge in this file.")
        return self._unsupported() or self.error(message, "Line it up with its neighbours; put a space after ':'.")

    # Flow nodes

    def _flow_node(self, parent: int, in_flow: bool) -> Any:
        text = self.text
        if first_line := (FLOW_PLAIN if in_flow else BLOCK_PLAIN).match(text, self.pos):
            return self.scalar(self.plain_scalar(first_line, parent, in_flow))
        first = text[self.pos]
        if first in "'\"":
            return self.quoted_scalar(parent)
        if first in "[{":
            return self._flow_collection(parent)
        if first == "*":
            return self._alias()
        if first == "&":
            slot = self._anchor()
            self._gap(parent) if in_flow else self._skip(_BLANKS)
            if text[self.pos] in "&*":
                raise self.error("an anchor cannot be followed by another anchor or an alias", "Remove one of them.")
            slot.append(self.scalar("") if text[self.pos] in ",]}" else self._flow_node(parent, in_flow))
            return slot[0]
        if first == ":":
            return self.scalar("")
        raise self._unsupported() or self.error(f"a value cannot start with {first!r} here", _QUOTE_HINT)

    def _flow_collection(self, parent: int) -> Any:
        self._descend()
        text, start = self.text, self.pos
        closer = "]" if text[start] == "[" else "}"
        line = self.line(start)
        items: list[Any] = []
        self.pos += 1
        self._gap(parent, start)
        while text[self.pos] != closer:
            items.append(self._flow_entry(parent, start))
            if text[self.pos] == ",":
                self.pos += 1
                self._gap(parent, start)
            elif text[self.pos] != closer:
                raise self.error(f"expected ',' or {closer!r}", _QUOTE_HINT)
        self.pos += 1
        self.depth -= 1
        return items if closer == "]" else self._build(line, items)

    def _flow_entry(self, parent: int, opener: int) -> Any:
        text, start = self.text, self.pos
        node = self._flow_node(parent, in_flow=True)
        end = self.pos
        self._gap(parent, opener)
        in_list = text[opener] == "["
        if text[self.pos] != ":":
            return node if in_list else (self._key(node, start, end), start, self.line(start), self.scalar(""))
        if in_list and "\n" in text[start : self.pos]:
            raise self.error("a key inside [...] must stand on one line with its ':'", "Is a ']' missing above?")
        if text[self.pos + 1] not in " \t\n,]}" and text[end - 1] not in "'\"]}":
            raise self.error("expected a space after ':'", "Add one.")
        key, line = self._key(node, start, end), self.line(start)
        self.pos += 1
        self._gap(parent, opener)
        value = self.scalar("") if text[self.pos] in ",]}" else self._flow_node(parent, in_flow=True)
        self._gap(parent, opener)
        entry = (key, start, line, value)
        return self._build(line, [entry]) if in_list else entry

    def _gap(self, parent: int, opener: int | None = None) -> None:
        """Move over white space and comments inside brackets."""
        if self.text[self.pos] not in " \t\n":
            return
        gap = self._skip(_FLOW_GAP)
        if self.pos == len(self.text):
            raise self.error("this bracket is never closed", f"Close it. {_QUOTE_HINT}", opener)
        if "\n" in gap:
            last_line = gap.rpartition("\n")[2]
            # People put the closing bracket under its key, as in JSON, and that can mean nothing else.
            if len(last_line) - len(last_line.lstrip(" ")) + (self.text[self.pos] in "]}") <= parent:
                raise self.error(
                    f"this bracket is still open on line {self.line(self.pos)}, which is not indented",
                    "Close the bracket, or indent the lines inside it.",
                    opener,
                )

    # Keys, anchors and limits

    def _key(self, node: Any, start: int, end: int | None = None) -> Any:
        if isinstance(node, list | dict):
            raise self.error("a list or mapping as a key is not supported", _QUOTE_HINT, start)
        if node == "<<" and self.text[start : end or self.pos] == "<<":
            return _MERGE
        return node.text if isinstance(node, Typed) else node

    def _build(self, line: int, entries: list[tuple[Any, int, int, Any]]) -> dict[Any, Any]:
        mapping: dict[Any, Any] = Map(line) if self.located else {}
        lines: dict[Any, int] = mapping.lines if isinstance(mapping, Map) else {}
        for key, start, key_line, value in entries:
            if key in lines:
                name = "<<" if key is _MERGE else key
                raise self.error(f"duplicate key {name!r}, first on line {lines[key]}", "Keep one of them.", start)
            mapping[key], lines[key] = value, key_line
        if _MERGE in lines:
            sources, merge_line = mapping.pop(_MERGE), lines.pop(_MERGE)
            for source in sources if isinstance(sources, list) else [sources]:
                if not isinstance(source, dict):
                    raise UserError("'<<' can only merge mappings", "Give it an alias of one.", line=merge_line)
                for key, value in source.items():
                    if key not in mapping:
                        mapping[key] = value
                        lines[key] = source.line_of(key) if isinstance(source, Map) else merge_line
        return mapping

    def _name(self) -> str:
        name = _NAME.match(self.text, self.pos)
        if not name or self.text[name.end()] in "[{":
            raise self.error(f"{self.text[self.pos]!r} must be followed by a name and a space", _QUOTE_HINT)
        self.pos = name.end()
        return name[1]

    def _anchor(self) -> list[Any]:
        slot: list[Any] = []
        self.anchors[self._name()] = slot
        return slot

    def _alias(self) -> Any:
        start, name = self.pos, self._name()
        slot = self.anchors.get(name)
        if not slot:
            problem = "has no anchor before it" if slot is None else "refers to the node that contains it"
            raise self.error(f"the alias *{name} {problem}", _QUOTE_HINT, start)
        nodes, depth = self._measure(slot[0])
        self.aliased_nodes += nodes
        if self.aliased_nodes > MAX_ALIASED_NODES:
            raise self.error(f"aliases expand to more than {MAX_ALIASED_NODES:,} nodes", "Use fewer of them.", start)
        if self.depth + depth > MAX_DEPTH:
            raise too_deep()
        return slot[0]

    def _measure(self, value: Any) -> tuple[int, int]:
        """Return how many nodes a value expands to, and how deep it is."""
        if not isinstance(value, list | dict):
            return 1 + (len(value) // _CHARACTERS_PER_NODE if isinstance(value, str) else 0), 0
        if id(value) not in self.sizes:
            sizes = [self._measure(item) for item in (value.values() if isinstance(value, dict) else value)]
            depth = max((depth for _, depth in sizes), default=0)
            self.sizes[id(value)] = (1 + sum(nodes for nodes, _ in sizes), 1 + depth, value)
        return self.sizes[id(value)][:2]

    def _descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise too_deep()

    def _unsupported(self) -> UserError | None:
        first = self.text[self.pos]
        if first == "!":
            return self.error("tags (!) are not supported", f"Remove the tag. {_QUOTE_HINT}")
        if first == "?":
            return self.error("explicit keys (?) are not supported", f"Write 'key: value'. {_QUOTE_HINT}")
        if first == "%" and self.column(self.pos) == 0:
            return self.error("directives (%) are not supported", "Remove this line.")
        return None

    def _skip(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self.text, self.pos)
        assert match
        self.pos = match.end()
        return match[0]
