"""What one record of a log says: the case's input, and the reply."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from prompt_regress.checks import is_check
from prompt_regress.checks.answer import spelling
from prompt_regress.domain import Reply, Template
from prompt_regress.formats.values import MAX_DEPTH, text_or_json
from prompt_regress.intake.log_file import DAMAGED, LogFile
from prompt_regress.intake.spans import call_in, spans_in, unpacked
from prompt_regress.intake.template_matching import TemplateMatcher
from prompt_regress.project.cases.field_names import KNOWN
from prompt_regress.project.cases.late_fields import LATE_FIELDS
from prompt_regress.providers import provider_of_logged
from prompt_regress.providers.provider import Provider
from prompt_regress.providers.shapes import Body, mapping, mappings

NO_QUERY = "without a query"
NOT_WANTED = "not matching --where"
_NOT_TEXT = ("image", "image_url", "input_image", "file", "input_file", "document", "input_audio", "blob", "uri")

Position = tuple[int, int]  # a line, and a record on it


class LeftOut(Exception):
    """A record makes no case. The message is worded to follow a count: "3 lines without a query"."""


class Entry(NamedTuple):
    fields: dict[str, Any]  # of a case
    reply: Reply | None
    record: Body
    request: Body
    is_after_tools: bool = False  # the model had seen tools' results since the query


class EntryReader:
    def __init__(self, prompt: Template, paths: Mapping[str, str], where: Sequence[tuple[str, str]]) -> None:
        """Set up a reader. `paths` gives the place in a record of a case's field, or of the reply."""
        self.matcher = TemplateMatcher(prompt)
        self.paths = paths
        self.where: dict[str, set[str]] = {}
        for path, value in where:
            self.where.setdefault(path, set()).add(value)

    def entries(self, log: LogFile) -> Iterator[tuple[Position, Entry]]:
        for line, record in log.records():
            for number, one in enumerate(spans_in(record)):
                try:
                    yield (line, number), self.read(one)
                except LeftOut as reason:
                    log.leave_out(str(reason), line)
                except RecursionError:
                    log.leave_out(DAMAGED, line)

    def entries_at(self, log: LogFile, positions: Sequence[Position]) -> dict[Position, Entry]:
        wanted = set(positions)
        return {
            (line, number): self.read(one)
            for line, record in log.records_on({line for line, _ in wanted})
            for number, one in enumerate(spans_in(record))
            if (line, number) in wanted
        }

    def read(self, record: Body) -> Entry:
        if any(text_at(record, path) not in values for path, values in self.where.items()):
            raise LeftOut(NOT_WANTED)
        mapped = {field: value for field, path in self.paths.items() if (value := at(record, path)) is not None}
        request, response = call_in(record) or (_body(record.get("request")), _body(record.get("response")))
        if isinstance(messages := unpacked(mapped.get("query")), list):
            request = {"messages": messages}
        provider = provider_of_logged(request, response)
        reply = provider.read_reply(response) if response else None
        if isinstance(mapped.get("query"), list | dict) or isinstance(messages, list):
            del mapped["query"]
        entry = (
            Entry({}, reply, record, request) if "query" in mapped else self._asked(request, provider, record, reply)
        )
        if "reply" in mapped:
            entry = entry._replace(reply=Reply(spelling(mapped.pop("reply"))))
        variables = {name: mapped.pop(name) for name in list(mapped) if not _is_field(name)}
        fields = entry.fields | mapped
        if variables:
            fields["vars"] = mapping(fields.get("vars")) | variables
        fields["query"] = spelling(fields["query"])
        if not fields["query"].strip():
            raise LeftOut(NO_QUERY)
        return entry._replace(fields=fields)

    def _asked(self, request: Body, provider: Provider, record: Body, reply: Reply | None) -> Entry:
        messages = self.matcher.without_examples(provider.messages(request))
        if not (asked := [number for number, message in enumerate(messages) if message.role == "user"]):
            raise LeftOut(NO_QUERY)
        if _has_more_than_text(request):
            raise LeftOut("with an image, a file or sound")
        if request.get("previous_response_id"):
            raise LeftOut("whose history only the provider has")
        last = messages[asked[-1]].text
        fields = {
            "query": self.matcher.query(last),
            "history": [message.as_json() for message in messages[: asked[-1]]],
            "vars": self.matcher.variables(provider.system(request), last),
        }
        is_after_tools = messages[-1].role == "tool"
        return Entry(
            {key: value for key, value in fields.items() if value or key == "query"},
            reply,
            record,
            request,
            is_after_tools,
        )


def _is_field(name: str) -> bool:
    return name in KNOWN or name in LATE_FIELDS or is_check(name)


def at(value: Any, path: str) -> Any:
    """Follow a dotted path. A key may have dots itself, as a span's attributes do, and a text may hold JSON."""
    steps = path.split(".", MAX_DEPTH)
    while steps and value is not None:
        value = unpacked(value)
        if isinstance(value, list):
            step, steps = steps[0], steps[1:]
            is_index = step.removeprefix("-").isdecimal() and -len(value) <= int(step) < len(value)
            value = value[int(step)] if is_index else None
        else:
            length = next((n for n in range(len(steps), 0, -1) if ".".join(steps[:n]) in mapping(value)), 1)
            value, steps = mapping(value).get(".".join(steps[:length])), steps[length:]
    return value


def text_at(record: Body, path: str) -> str:
    return text_or_json(at(record, path))


def _body(value: Any) -> Body:
    """Return a request's or response's body, which batch files and proxies wrap once more."""
    outer = mapping(unpacked(value))
    return mapping(unpacked(outer.get("body"))) or outer


def _has_more_than_text(request: Body) -> bool:
    messages = mappings(request.get("messages") or request.get("input"))
    return any(part.get("type") in _NOT_TEXT for message in messages for part in mappings(message.get("content")))
