"""The recorder behind the relay. It also finds the recording of a request that has another key now."""

import re
from bisect import bisect_left
from functools import cached_property
from typing import Any

from prompt_regress.app.masking import LeftOut
from prompt_regress.domain import Call, HttpRequest, HttpResponse, NoReply, Record, Reply, RequestNote
from prompt_regress.formats.values import parsed_json
from prompt_regress.store.keys import TextKeys, request_part
from prompt_regress.store.recordings import Recordings
from prompt_regress.targets.recorder import Recorder

Earlier = tuple[str, str]  # a recorded request's key and text
ISSUED_TOKEN = re.compile(rb'("(?:(?:access|refresh|id|session|auth)_?token|token|jwt)": ?")[^"]{10,}', re.IGNORECASE)
_LONGEST_NOTE = 100_000  # characters; more is an attachment


def note_of(context: str, exact: str, left_out: LeftOut, text: str, earlier: Earlier | None) -> RequestNote:
    key, base = earlier or ("", "")
    head = _shared(base, text)
    tail = _shared(base[head:][::-1], text[head:][::-1])
    if len(text) - head - tail > _LONGEST_NOTE:
        return RequestNote(context, exact, left_out, "", 0, "", 0)
    return RequestNote(context, exact, left_out, key, head, text[head : len(text) - tail], tail)


def _shared(a: str, b: str) -> int:
    """Count the first characters that both have. Comparing slices is far quicker than `shared_start` on long texts."""
    return bisect_left(range(1, min(len(a), len(b)) + 1), True, key=lambda n: a[:n] != b[:n])


class RecordedRelay(Recorder[HttpRequest, HttpResponse]):
    @cached_property
    def keys(self) -> TextKeys:
        return TextKeys(self.target, "relay")

    def read(self, record: Record) -> HttpResponse:
        if isinstance(record, Reply):  # format 2 has the body as a text
            return HttpResponse(200, {}, record.prose.encode(), Reply().measured_as(record))
        return super().read(record)

    def as_stored(self, answer: HttpResponse) -> HttpResponse:
        """The app gets a token that a service issues, and the recording does not."""
        return (
            answer
            if self.target.can.is_model
            else answer._replace(body=ISSUED_TOKEN.sub(rb"\1[redacted]", answer.body))
        )

    def ask_anew(self, call: Call[HttpRequest]) -> HttpResponse | NoReply:
        self._ask({call.key: call})
        return self.answered[call.key]

    def adopt(self, call: Call[HttpRequest], former_key: str) -> HttpResponse | None:
        """Answer the call with what is recorded under another key, if anything is."""

        def with_note(record: Record) -> HttpResponse:
            response, note = self.read(record), call.question.note
            left_out = response.note.left_out if response.note else ()  # its body still has those values
            return response._replace(note=note and note._replace(left_out=left_out))

        if not self.mode.replays or not (record := self.take_over(call, former_key, with_note)):
            return None
        answer = self.answered[call.key] = with_note(record)
        self.replayed += 1
        return answer

    def has_another_heir(self, former_key: str, key: str) -> bool:
        """Tell whether another request has taken this recording over. An older key says less, so several may fit it."""
        heirs = (one.heirs.get(request_part(former_key)) for one in self._recordings[:1])
        return any(heir not in (None, request_part(key)) for heir in heirs)

    def neighbours(self, context: str, key: str) -> dict[str, RequestNote]:
        """Return the notes of the same sample of the same case, by their keys."""
        sample = key[key.rindex(".") :]
        return {other: self._notes[other] for other in self._by_context.get(context, ()) if other.endswith(sample)}

    def request_of(self, key: str) -> Any:
        """Return the masked request of a recording, or None if a part of it has been pruned."""
        chain: dict[str, RequestNote] = {}
        while key:
            if key in chain or key not in self._notes:
                return None
            chain[key] = self._notes[key]
            key = chain[key].base
        text = ""
        for note in reversed(chain.values()):
            text = text[: note.head] + note.middle + text[len(text) - note.tail :]
        return parsed_json(text)

    @cached_property
    def has_format_2(self) -> bool:
        return any(isinstance(record, Reply) for one in self._recordings for record in list(one.replies.values()))

    @property
    def _recordings(self) -> list[Recordings]:
        return [store for store in self.stores if isinstance(store, Recordings)]

    @cached_property
    def _notes(self) -> dict[str, RequestNote]:
        records = (item for one in reversed(self._recordings) for item in list(one.replies.items()))
        return {key: record.note for key, record in records if isinstance(record, HttpResponse) and record.note}

    @cached_property
    def _by_context(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for key, note in self._notes.items():
            index.setdefault(note.context, []).append(key)
        return index
