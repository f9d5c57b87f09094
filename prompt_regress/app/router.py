"""Answer an application's calls: from recordings, from a target or a service, or from a simulator."""

import json
import re
import threading
import time
import zlib
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote_plus

from prompt_regress.app import format_2, routes
from prompt_regress.app.recorded_calls import ISSUED_TOKEN, Earlier, RecordedRelay, note_of
from prompt_regress.app.relay import CREDENTIAL_IN_QUERY, refusal
from prompt_regress.app.runtime import Runtime
from prompt_regress.app.secrets import MARK, Secrets
from prompt_regress.app.sent import as_sent, field_difference, rewritten
from prompt_regress.app.visit import Visit
from prompt_regress.domain import (
    Call,
    Capabilities,
    HttpRequest,
    HttpResponse,
    Job,
    NoReply,
    Request,
    Step,
    Target,
    digest,
)
from prompt_regress.formats.values import MAX_FILE_BYTES, parsed_json, with_texts
from prompt_regress.net.client import CallFailed
from prompt_regress.providers import provider_for
from prompt_regress.providers.provider import Provider
from prompt_regress.providers.shapes import Body, without
from prompt_regress.targets.responder import replies_of
from prompt_regress.targets.rewording import reworded

_MOST_STEPS, _MOST_CALLS = 200, 2000  # for one case
_STREAMING = ("stream", "stream_options")  # they change how a reply arrives, not what it is
# These stand beside the body's fields in what is compared, so that they are reported and blamed like a param.
_HEADERS, _PATH = "[headers]", "[path]"
_STATEFUL = re.compile(r"/(?:conversations|threads|files|vector_stores|cachedContents|containers)\b")
_SELECTING = ("accept", "accept-language", "accept-profile", "content-profile", "prefer", "range")
_ID = re.compile(rb'"id": ?"([\w-]{8,})"')


class _Chat(NamedTuple):
    """A chat call, as it is compared with others."""

    own: Body  # with its headers and path, and any lines that are on trial
    masked: Body
    system: str
    occurrence: int
    overrides: Body


class Router:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.locks: defaultdict[object, threading.Lock] = defaultdict(threading.Lock)
        self.crash: BaseException | None = None  # of ours, in a thread of the relay
        self.first: dict[str, Earlier] = {}  # the first recorded request with each system text
        self.remasked: dict[str, str] = {}  # the names that recorded requests would have today, by their keys
        self.services = {
            name: Target(name, "http", {"url": url}, {}, Capabilities()) for name, url in runtime.services.items()
        }
        self.recorders: dict[str, RecordedRelay] = {}
        self.cut_aside: dict[str, bool] = {}  # as a visit's, since an app may keep a service's answer for later cases
        self.calls_late = False  # the app has been seen to call after it had returned
        self.was_watched = False  # for that

    def answer(self, visit: Visit, request: HttpRequest) -> HttpResponse:
        with visit.lock:
            visit.waiting += 1
            if visit.has_returned:
                visit.has_called_late = self.calls_late = True
        try:
            answer = visit.problem or self._answer(visit, request)
        except BaseException as error:
            self.crash = self.crash or error
            answer = NoReply("the run was stopped")
        if isinstance(answer, NoReply):
            visit.fail(answer)
        with visit.lock:
            visit.waiting, visit.answered_at = visit.waiting - 1, time.monotonic()
        return refusal(answer.error) if isinstance(answer, NoReply) else answer

    def _answer(self, visit: Visit, request: HttpRequest) -> HttpResponse | NoReply:
        for count, most in ((len(visit.steps), _MOST_STEPS), (visit.occurrences.total(), _MOST_CALLS)):
            if count >= most:
                return NoReply(f"the app made more than {most} calls for one case")
        if request.route in self.services:
            return self._side_call(visit, request, self.services[request.route])
        if request.route not in routes.routes():
            return NoReply(f"the app called {request.route}, which is not an address that it was given")
        request = routes.normalised(request)
        target = routes.target_for(request, self.runtime.target, self.runtime.upstreams)
        if isinstance(target, NoReply):
            return target
        if not (api := routes.chat_api(request)):
            return self._side_call(visit, request, target)
        if not isinstance(body := parsed_json(_content(request)), dict):
            return NoReply(f"the app sent {request.path.partition('?')[0]} a body that is not a JSON object")
        return self._chat(visit, request, body, provider_for(api), target)

    def _chat(
        self, visit: Visit, request: HttpRequest, body: Body, provider: Provider, target: Target
    ) -> HttpResponse | NoReply:
        beside = {_HEADERS: routes.key_headers(request), _PATH: request.path if request.path != provider.PATH else ""}
        original = body | {name: value for name, value in beside.items() if value}
        own = rewritten(original, self.runtime.code.rewrites, provider, visit.masker.text)
        masked = visit.masker.masked(without(own, *_STREAMING))
        sent = as_sent(masked, provider, provider.model(own.get(_PATH, request.path), own))
        chat = _Chat(own, masked, sent.system, visit.occurrence(sent.key), self.runtime.overrides(target))
        if target.can.is_simulated:
            answer = self._simulate(visit.job, own, provider)
        else:
            answer = self._ask_model(
                visit, _outgoing(request, original, chat, provider, visit.job), chat, sent.key, target
            )
        if isinstance(answer, NoReply):
            visit.fail(answer, sent, masked)
            return answer
        try:
            response, whole = _for_the_app(answer, visit, provider, request.path, own, self.runtime.secrets)
        except CallFailed as error:
            return NoReply(f"a recording is damaged: {error}. Record it again with --refresh")
        _note_cuts(answer, visit.cut)
        read = provider.read_reply(whole)
        visit.masker.said.append(read.text)
        if response is not answer and answer.note:  # a step stays as it was recorded, so it is the same on any machine
            read = provider.read_reply(with_texts(_whole(answer, provider, own), self.runtime.secrets.restored))
        visit.steps.append(Step(answer.reply._replace(prose=read.prose, calls=read.calls), sent=sent))
        return response

    def _ask_model(
        self, visit: Visit, request: HttpRequest, chat: _Chat, name: str, target: Target
    ) -> HttpResponse | NoReply:
        recorder, job, masker = self._recorder(target), visit.job, visit.masker
        manner = [request.route, [chat.own.get(key) for key in _STREAMING], chat.occurrence, chat.overrides]

        def key_of(name: str) -> str:
            return recorder.keys.of_relayed("chat", digest([name, manner]), job.sample, job.reworded)

        key = key_of(name)

        def text() -> str:
            """Attachments are in the project already, and are not stored again."""
            return "" if job.case and job.case.attachments else json.dumps(chat.masked, ensure_ascii=False)

        def noted() -> HttpRequest:
            context = digest([job.case and job.case.input_digest, manner], 12)
            exact = digest(json.dumps(masker.exact(without(chat.own, *_STREAMING))), 12)
            earlier = visit.earlier.get(chat.system) or self.first.get(chat.system)
            note = note_of(context, exact, masker.left_out, text(), earlier if earlier and earlier[0] != key else None)
            return request._replace(note=note)

        def elsewhere(call: Call[HttpRequest]) -> HttpResponse | None:
            if recorder.has_format_2 and (api := routes.chat_api(request)):
                older = format_2.name_of_chat(
                    without(chat.own, _HEADERS, _PATH), job.case, self.runtime, chat.occurrence, chat.overrides
                )
                former = recorder.keys.of_relayed(provider_for(api).PATH, older, job.sample, job.reworded)
                if not recorder.has_another_heir(former, key) and (found := recorder.adopt(call, former)):
                    return found
            return self._similar(visit, call, chat, recorder, key_of)

        answer = self._ask(visit, recorder, key, request, noted, elsewhere, visit.anew)
        if isinstance(answer, HttpResponse) and answer.note and recorder.mode.calls:
            earlier = visit.earlier[chat.system] = (key, text())
            if len(self.first) < 50:  # a system text may be another for each case
                self.first.setdefault(chat.system, earlier)
        return answer

    def _similar(
        self, visit: Visit, call: Call[HttpRequest], chat: _Chat, recorder: RecordedRelay, key_of: Callable[[str], str]
    ) -> HttpResponse | None:
        """Find a recording that a new `volatile` matches, or whose date was no accident. Or else note what differs."""
        note, masker, today = call.question.note, visit.masker, {digest(json.dumps(chat.masked))}
        assert note
        if self.runtime.volatile:
            plain = masker.before_volatile(without(chat.own, *_STREAMING))
            today.add(digest(json.dumps(masker.with_todays_volatile(plain))))
        neighbours = recorder.neighbours(note.context, call.key)
        for key, other in neighbours.items():
            if self.runtime.volatile and key not in self.remasked:
                self.remasked[key] = digest(json.dumps(visit.masker.with_todays_volatile(recorder.request_of(key))))
            if other.exact == note.exact or self.remasked.get(key) in today:
                return recorder.adopt(call, key)
            if other.left_out and key == key_of(digest(json.dumps(masker.as_recorded(chat.masked, other.left_out)))):
                return recorder.adopt(call, key)
        if not recorder.mode.calls or call.only_recorded:
            requests = filter(None, map(recorder.request_of, neighbours))
            size = len(json.dumps(chat.masked))
            if nearest := min(requests, key=lambda request: abs(len(json.dumps(request)) - size), default=None):
                visit.changed_field = visit.changed_field or field_difference(nearest, chat.masked)
        return None

    def _side_call(self, visit: Visit, request: HttpRequest, target: Target) -> HttpResponse | NoReply:
        """Answer a call that is not a chat call. Apps keep such answers, so cases share a recording if they can."""
        recorder, job, content = self._recorder(target), visit.job, _content(request)
        body, is_embedding = parsed_json(content), routes.is_embedding(request)
        if boundary := re.search(r'boundary="?([^";]+)', request.headers.get("content-type", "")):
            content = content.replace(boundary[1].encode("latin-1"), b"")
        compared = [CREDENTIAL_IN_QUERY.sub(r"\1", request.path), content.decode("latin-1") if body is None else body]
        headers = routes.key_headers(request)
        if request.route in self.services:
            headers |= _selecting_headers(request, job)
        name = digest(json.dumps([request.method, request.route, headers, visit.masker.masked(compared)]))
        is_service, occurrence = request.route in self.services, visit.occurrence(name)
        is_own = request.route in visit.changed_services if is_service else bool(_STATEFUL.search(request.path))
        own = [job.case and job.case.input_digest, job.sample, job.reworded]
        case = own if is_own else None
        key, other_key = (
            recorder.keys.of_relayed("side", digest([name, 0 if is_embedding else occurrence, whose]), 0, False)
            for whose in (case, None if is_own else own)
        )

        def noted() -> HttpRequest:
            """Note the exact request: a date in it may be data, and then it is still there on another day."""
            manner = [request.method, request.route, headers, 0 if is_embedding else occurrence, case]
            exact = digest(json.dumps([manner, visit.masker.exact(compared)]), 12)
            return request._replace(note=note_of(exact, exact, (), "", None))

        def elsewhere(call: Call[HttpRequest]) -> HttpResponse | None:
            assert call.question.note
            for same in recorder.neighbours(call.question.note.context, key):
                return recorder.adopt(call, same)
            if is_service and not recorder.mode.calls:  # calls at once may have come in another order then
                return recorder.adopt(call, other_key)
            if not (is_embedding and isinstance(body, dict) and recorder.has_format_2):
                return None
            older = format_2.name_of_embeddings(body, job.case, self.runtime)
            return recorder.adopt(call, recorder.keys.of_relayed("/embeddings", older, 0, False))

        answer = self._ask(visit, recorder, key, request, noted, elsewhere, visit.anew and is_own)
        if is_service and isinstance(answer, HttpResponse):
            if not ISSUED_TOKEN.search(answer.body):
                if request.method != "GET" or (job.case and job.request.query in unquote_plus(request.path)):
                    visit.changed_services.add(request.route)
            elif recorder.mode.calls and not answer.reply.called and not job.only_recorded:
                answer = self._ask(visit, recorder, key, request, noted, elsewhere, anew=True)  # it needs a real one
        if isinstance(answer, NoReply) and answer.lacks == "recording":
            return answer._replace(
                error=f"no recording of the app's {request.method} {request.route}{request.path.partition('?')[0]}"
            )
        if isinstance(answer, HttpResponse) and not (answer.body or answer.headers):  # a dry run's guess
            guess = routes.guessed_embeddings(request, body) if is_embedding and isinstance(body, dict) else {}
            return answer._replace(body=json.dumps(guess).encode())
        if isinstance(answer, HttpResponse) and _names_cut_from(answer):
            _note_cuts(answer, visit.cut_aside)
            _note_cuts(answer, self.cut_aside)
            text = self.runtime.secrets.restored(answer.body.decode(errors="surrogateescape"))
            return answer._replace(body=text.encode(errors="surrogateescape"))
        return answer

    def _ask(
        self,
        visit: Visit,
        recorder: RecordedRelay,
        key: str,
        request: HttpRequest,
        noted: Callable[[], HttpRequest],
        elsewhere: Callable[[Call[HttpRequest]], HttpResponse | None],
        anew: bool,
    ) -> HttpResponse | NoReply:
        call = Call(key, request, visit.job.case_id, only_recorded=True)
        with self.locks[key]:  # or two cases that ask the same would record two replies
            if anew:
                return recorder.ask_anew(call._replace(question=noted()))
            (answer,) = recorder.replay_or_ask([call])
            if isinstance(answer, NoReply):
                call = Call(key, noted(), call.case_id, only_recorded=visit.job.only_recorded)
                answer = elsewhere(call) or answer
            is_replayed = isinstance(answer, HttpResponse) and not answer.reply.called
            if visit.job.needs_truth and is_replayed and _names_cut_from(answer):
                return recorder.ask_anew(call._replace(question=noted()))
            if isinstance(answer, NoReply) and not call.only_recorded:
                visit.going_live()
                ids = frozenset(id.decode() for body in visit.replayed for id in _ID.findall(body))
                (answer,) = recorder.replay_or_ask([call._replace(question=call.question._replace(replayed_ids=ids))])
        if isinstance(answer, HttpResponse) and not answer.reply.called and recorder.mode.calls:
            visit.replayed.append(answer.body)
        return answer

    def _simulate(self, job: Job, body: Body, provider: Provider) -> HttpResponse | NoReply:
        request = job.request._replace(system=provider.system(body), messages=tuple(provider.messages(body)))
        with self.locks["simulator"]:
            (reply,) = replies_of(self.runtime.simulator, [job._replace(request=request)])
        return reply if isinstance(reply, NoReply) else HttpResponse(200, {}, b"", reply)

    def _recorder(self, target: Target) -> RecordedRelay:
        if target.name not in self.recorders:
            self.recorders[target.name] = self.runtime.recorder(target)
        return self.recorders[target.name]


def _names_cut_from(answer: HttpResponse | NoReply) -> list[str]:
    if isinstance(answer, NoReply) or b"[redacted:" not in answer.body:
        return []
    return [name for name, _ in MARK.findall(answer.body.decode(errors="replace"))]


def _note_cuts(answer: HttpResponse, cuts: dict[str, bool]) -> None:
    for name in _names_cut_from(answer):
        cuts[name] = cuts.get(name, False) or not answer.reply.called


def _selecting_headers(request: HttpRequest, job: Job) -> dict[str, str]:
    """Return the headers that choose what a service gives: the usual ones, and those that hold the case's input."""
    given = {job.case.query, *map(str, job.case.vars.values())} if job.case else set()
    return {
        name: value
        for name, value in sorted(routes.end_to_end(request.headers).items())
        if (name in _SELECTING and value not in ("*", "*/*")) or value.removeprefix("Bearer ") in given
    }


def _outgoing(request: HttpRequest, original: Body, chat: _Chat, provider: Provider, job: Job) -> HttpRequest:
    """Return the app's own bytes, unless a trial, an override or a neutral variant changes them."""
    if chat.own is original and not chat.overrides and not job.reworded:
        return request
    path, body = chat.own.get(_PATH) or provider.PATH, without(chat.own, _HEADERS, _PATH)
    if chat.overrides:
        path, body = provider.with_model(path, body, chat.overrides.get("model", ""), without(chat.overrides, "model"))
    if job.reworded:
        body = provider.with_first_line(body, reworded(Request.of("", "", {}), job.sample).system.strip())
    headers = without(request.headers, "content-encoding", *routes.key_headers(request)) | chat.own.get(_HEADERS, {})
    return request._replace(path=path, headers=headers, body=json.dumps(body).encode())


def _for_the_app(
    answer: HttpResponse, visit: Visit, provider: Provider, path: str, request: Body, secrets: Secrets
) -> tuple[HttpResponse, Body]:
    """Return the response, and its content as one body. It is written anew only if it cannot go as it came."""
    whole = _whole(answer, provider, request)
    restored = whole
    if answer.note and visit.masker.replacements(answer.note.left_out):
        restored = visit.masker.restored(whole, answer.note.left_out)
    if _names_cut_from(answer):
        restored = with_texts(restored, secrets.restored)
    if answer.headers and restored == whole:
        return answer, whole
    if provider.is_stream(answer.body) if answer.headers else provider.wants_stream(path, request):
        return HttpResponse(
            200, {"content-type": provider.STREAM_TYPE}, provider.write_stream(restored, request)
        ), restored
    return answer._replace(body=json.dumps(restored).encode()), restored


def _whole(answer: HttpResponse, provider: Provider, request: Body) -> Body:
    if not answer.body:
        return provider.write_reply(answer.reply, request)  # for a simulator, or a dry run's guess
    whole = provider.join_stream(answer.body) if provider.is_stream(answer.body) else parsed_json(answer.body)
    if not isinstance(whole, dict):
        raise CallFailed("its body is not a JSON object", "give up")
    return whole


def _content(request: HttpRequest) -> bytes:
    with suppress(zlib.error):  # then the provider will say what it thinks of it
        if request.headers.get("content-encoding", "").lower() in ("gzip", "deflate"):
            return zlib.decompressobj(wbits=47).decompress(request.body, MAX_FILE_BYTES)
    return request.body
