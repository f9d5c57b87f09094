"""What one record of a log says: the case's input, and the reply."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from prompt_regress.checks import is_check
from prompt_regress.checks.answer import spelling
from prompt_regress.domain import Reply, Template
from prompt_regress.formats.values import MAX_DEPTH, text_or_json
from prompt_regress.intake.log_file import DAMAGED, LogFile
from prompt_regress.intake.messages import body_in, messages_in, request_in, response_in, unpacked
from prompt_regress.intake.spans import Events, call_in, spans_in
from prompt_regress.intake.template_matching import TemplateMatcher
from prompt_regress.project.cases.field_names import KNOWN
from prompt_regress.project.cases.late_fields import LATE_FIELDS
from prompt_regress.providers import provider_for, provider_of_logged
from prompt_regress.providers.shapes import Body, mapping, mappings, string

NO_QUERY = "without a query"
NOT_WANTED = "not matching --where"
_NOT_TEXT = ("image", "image_url", "input_image", "file", "input_file", "document", "input_audio", "blob", "uri")
_REDACTED = re.compile(r"redacted-by-litellm|__REDACTED__|<elided>")  # what loggers write in place of a text
_OPERATIONS = ("gen_ai.operation.name", "llm.request.type")
_PAGING = {"meta", "object", "has_more", "first_id", "last_id", "next_cursor", "total", "limit", "offset", "errors"}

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
    def __init__(
        self, prompt: Template, paths: Mapping[str, str], where: Sequence[tuple[str, str]], replies: Iterable[Body] = ()
    ) -> None:
        """Set up a reader. `paths` gives the place in a record of a case's field, or of the reply.

        `replies` are the records of a batch's output file.
        """
        self.matcher = TemplateMatcher(prompt)
        self.paths = paths
        self.replies = {str(one["custom_id"]): one.get("response") for one in replies if "custom_id" in one}
        self.events = Events()
        self.where: dict[str, set[str]] = {}
        for path, value in where:
            self.where.setdefault(path, set()).add(value)

    def entries(self, log: LogFile) -> Iterator[tuple[Position, Entry]]:
        for position, record in self._calls(log.records(), log.leave_out):
            try:
                yield position, self.read(record)
            except LeftOut as reason:
                log.leave_out(str(reason), position[0])
            except RecursionError:
                log.leave_out(DAMAGED, position[0])

    def entries_at(self, log: LogFile, positions: Sequence[Position]) -> dict[Position, Entry]:
        wanted, lines = set(positions), {line for line, _ in positions}
        # A call's events may begin on any earlier line.
        records = log.records_on(range(max(lines, default=0) + 1) if self.events.were_seen else lines)
        return {place: self.read(one) for place, one in self._calls(records, lambda *_: None) if place in wanted}

    def _calls(
        self, records: Iterable[tuple[int, Body]], leave_out: Callable[[str, int], None]
    ) -> Iterator[tuple[Position, Body]]:
        """Yield a record for each call, though a line may have many and a call may take many lines."""
        self.events.waiting.clear()
        last, number = 0, 0
        for line, record in records:
            last, number = line, number if line == last else 0
            try:
                pieces = [span for one in self._page(record) for span in spans_in(one)]
            except RecursionError:
                leave_out(DAMAGED, line)
                continue
            for piece in pieces:
                yield from (((line, number), call) for call in self.events.joined(piece))
                number += 1

    def _page(self, record: Body) -> list[Body]:
        """Return the records of an API's page, unless the user's paths lead into it."""
        if "data" not in record or any(path.startswith("data") for path in self.paths.values()):
            return [record]
        return (record.keys() - _PAGING == {"data"} and mappings(record["data"])) or [record]

    def read(self, record: Body) -> Entry:
        if self.replies and (key := str(record.get("custom_id"))) in self.replies:
            record = record | {"response": self.replies[key]}
        if any(text_at(record, path) not in values for path, values in self.where.items()):
            raise LeftOut(NOT_WANTED)
        mapped = {field: value for field, path in self.paths.items() if (value := at(record, path)) is not None}
        request, response = call_in(record) or _bodies(record)
        if _is_embedding(record, request):
            raise LeftOut("that ask for embeddings")
        query, reply = mapped.pop("query", None), _reply(response)
        if "reply" in mapped:
            given = mapped.pop("reply")
            response = response_in(given)
            reply = _reply(response) or (None if _is_error(given) else Reply(_text(given)))
        if enveloped := request_in(query):
            entry = self._asked(enveloped, response, record, reply)
        elif query is None or isinstance(query, list | dict):
            entry = self._asked(request, response, record, reply)
        else:
            entry = Entry({"query": _text(query)}, reply, record, request)
        if earlier := messages_in(mapped.get("history")):
            history = provider_for("openai").messages({"messages": earlier})
            mapped["history"] = [message.as_json() for message in history]
        variables = {name: mapped.pop(name) for name in list(mapped) if not _is_field(name)}
        fields = entry.fields | mapped
        if variables:
            fields["vars"] = mapping(fields.get("vars")) | variables
        if not fields["query"].strip():
            raise LeftOut(NO_QUERY)
        if _REDACTED.fullmatch(fields["query"]) or (reply and _REDACTED.fullmatch(reply.prose)):
            raise LeftOut("whose text was not logged")
        return entry._replace(fields=fields)

    def _asked(self, request: Body, response: Body, record: Body, reply: Reply | None) -> Entry:
        provider = provider_of_logged(request, response)
        if not (messages := provider.messages(request)):  # a proxy may log its reply in another format
            provider = provider_of_logged(request, {})
            messages = provider.messages(request)
        messages = self.matcher.without_examples(messages)
        if not (asked := [number for number, message in enumerate(messages) if message.role == "user"]):
            is_half = "custom_id" in record and not request
            raise LeftOut("without their request (name the batch's input file first)" if is_half else NO_QUERY)
        if _has_more_than_text(request):
            raise LeftOut("with an image, a file or sound")
        if request.get("previous_response_id") or (request.get("conversation") and "messages" not in request):
            raise LeftOut("whose history only the provider has")
        last = messages[asked[-1]].text
        fields = {
            "query": self.matcher.query(last),
            "history": [message.as_json() for message in messages[: asked[-1]]],
            "vars": self.matcher.variables(provider.system(request), last),
        }
        fields = {key: value for key, value in fields.items() if value or key == "query"}
        return Entry(fields, reply, record, request, is_after_tools=messages[-1].role == "tool")


def _bodies(record: Body) -> tuple[Body, Body]:
    """Return a record's request and response. Without the key `request`, the record may be the request itself."""
    given, answered = record.get("request"), record.get("response")
    request = request_in(given) or body_in(given) if given else request_in(record)
    return request, response_in(answered) or body_in(answered)


def _reply(response: Body) -> Reply | None:
    """Read a response, unless it is that of a call that failed."""
    if response.get("error") or not any(map(response.get, ("choices", "output", "candidates", "message", "content"))):
        return Reply() if response.get("content") == [] else None
    if isinstance(response.get("message"), str) and "choices" not in response:
        return None
    provider = provider_for("openai") if "choices" in response else provider_of_logged({}, response)
    return provider.read_reply(response)


def _is_error(value: Any) -> bool:
    body = body_in(mapping(value))
    return "message" in mapping(body.get("error")) and body.keys() <= {"error", "type", "request_id"}


def _text(value: Any) -> str:
    """Return a mapped value as text. JSON in a string keeps its spelling, but not the quotes of a second packing."""
    with suppress(ValueError):
        while isinstance(value, str) and value.startswith('"'):
            value = json.loads(value)
    return spelling(value)


def _is_embedding(record: Body, request: Body) -> bool:
    attributes = mapping(record.get("attributes"))
    kinds = (record.get("url"), record.get("call_type"), *map(attributes.get, _OPERATIONS))
    if any(string(kind).endswith(("embedding", "embeddings")) for kind in filter(None, kinds)):
        return True
    if "input" not in request or "messages" in request:
        return False
    results = mappings(body_in(record.get("response")).get("data"))
    return "embed" in string(request.get("model")) or any("embedding" in one for one in results)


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


def _has_more_than_text(request: Body) -> bool:
    messages = mappings(request.get("messages") or request.get("input"))
    return any(part.get("type") in _NOT_TEXT for message in messages for part in mappings(message.get("content")))
