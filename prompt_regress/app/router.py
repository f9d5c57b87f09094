"""Answer an application's calls to its model: from recordings, from a target, or from a simulator."""

import json
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

from prompt_regress.app.masking import Body, as_sent, rewritten
from prompt_regress.app.relay import HttpAnswer, refusal
from prompt_regress.app.runtime import Runtime
from prompt_regress.domain import (
    Call,
    HttpRequest,
    HttpResponse,
    Job,
    NoReply,
    Reply,
    Request,
    Sent,
    Step,
    Target,
    digest,
)
from prompt_regress.providers import PROVIDERS, api_at, provider_for, serves
from prompt_regress.providers.provider import Provider
from prompt_regress.targets.responder import replies_of
from prompt_regress.targets.rewording import reworded

_MOST_CALLS = 200  # for one case
_SECONDS_TO_GIVE_UP = 0.3  # an app that does so by itself need not be started again
_EMBEDDINGS = "/embeddings"


class Visit:
    """What the relay sees of one case."""

    def __init__(self, job: Job, going_live: Callable[[], None] = lambda: None) -> None:
        self.job = job
        self.going_live = going_live
        self.steps: list[Step] = []
        self.problem: NoReply | None = None  # the first call that got no answer
        self.missed: Sent | None = None  # that call, if it is not recorded
        self.occurrences: Counter[str] = Counter()
        self.waiting = 0
        self.answered_at = self.failed_at = 0.0
        self.lock = threading.Lock()

    def idle_since(self) -> float:
        return time.monotonic() if self.waiting else self.answered_at

    def is_hopeless(self) -> bool:
        return bool(self.problem) and time.monotonic() - self.failed_at > _SECONDS_TO_GIVE_UP

    def fail(self, problem: NoReply, missed: Sent | None = None) -> HttpAnswer:
        with self.lock:
            if not self.problem:
                self.failed_at, self.problem, self.missed = time.monotonic(), problem, missed
        return refusal(problem.error)


class Router:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.locks: defaultdict[object, threading.Lock] = defaultdict(threading.Lock)
        self.crash: BaseException | None = None  # of ours, in a thread of the relay

    def answer(self, visit: Visit, path: str, content: bytes) -> HttpAnswer:
        with visit.lock:
            visit.waiting += 1
        try:
            return self._answer(visit, path, content)
        except BaseException as error:
            self.crash = self.crash or error
            return visit.fail(NoReply("the run was stopped"))
        finally:
            with visit.lock:
                visit.waiting, visit.answered_at = visit.waiting - 1, time.monotonic()

    def _answer(self, visit: Visit, path: str, content: bytes) -> HttpAnswer:
        api, body = api_at(path), _parsed(content)
        if body is None or not (api or path.endswith(_EMBEDDINGS)):
            known = "Chat Completions, Responses, Messages and embeddings"
            return visit.fail(
                NoReply(f"the app called {path.partition('/v1')[2] or path}, but the relay knows only {known}")
            )
        if visit.occurrences.total() >= _MOST_CALLS:
            return visit.fail(NoReply(f"the app made more than {_MOST_CALLS} calls for one case"))
        family = PROVIDERS[api].upstream if api else "embeddings"
        target = self.runtime.upstream(family)
        if not serves(target.api, family) and not (target.can.is_simulated and api):
            way_out = f'Name a target for them: upstream = {{ {family} = "NAME" }}'
            return visit.fail(NoReply(f"the app makes {family} calls, which {target.name} cannot answer. {way_out}"))
        return self._chat(visit, body, provider_for(api), target) if api else self._embed(visit, body, target)

    def _chat(self, visit: Visit, own: Body, provider: Provider, target: Target) -> HttpAnswer:
        runtime, job = self.runtime, visit.job
        body = rewritten(own, runtime.code.rewrites, provider, lambda line: runtime.masker.line(line, job.case))
        sent = as_sent(runtime.masker.masked(body, job.case), provider)
        replaced = runtime.overrides(target)
        with visit.lock:
            occurrence = visit.occurrences[sent.key]
            visit.occurrences[sent.key] += 1
        answer: Reply | HttpResponse | NoReply
        if target.can.is_simulated:
            answer = self._simulate(job, body, provider)
        else:
            outgoing = body | replaced
            if job.reworded:
                outgoing = provider.with_first_line(
                    outgoing, reworded(Request.of("", "", {}), job.sample).system.strip()
                )
            answer = self._ask(visit, target, job, provider.PATH, [sent.key, occurrence, replaced], outgoing)
        if isinstance(answer, NoReply):
            return visit.fail(answer, sent)
        reply, whole = (answer.reply, _parsed(answer.body)) if isinstance(answer, HttpResponse) else (answer, None)
        whole = whole or provider.write_reply(reply, body)  # for a simulator, or a dry run's guess
        read = provider.read_reply(whole)
        visit.steps.append(Step(reply._replace(prose=read.prose, calls=read.calls), sent=sent))
        if own.get("stream"):
            return HttpAnswer(200, provider.write_stream(whole, own), provider.STREAM_TYPE)
        return HttpAnswer(200, json.dumps(whole).encode())

    def _embed(self, visit: Visit, body: Body, target: Target) -> HttpAnswer:
        """One recording serves every sample, since embeddings do not vary and apps keep them."""
        job = visit.job._replace(sample=0, reworded=False)
        name = json.dumps(self.runtime.masker.masked(body, job.case))
        answer = self._ask(visit, target, job, _EMBEDDINGS, name, body)
        if isinstance(answer, NoReply):
            return visit.fail(answer)
        if answer.body:
            return HttpAnswer(200, answer.body)
        texts = body["input"] if isinstance(body.get("input"), list) else [""]  # a dry run has no vectors
        return HttpAnswer(
            200, json.dumps({"data": [{"index": n, "embedding": [1.0]} for n in range(len(texts))]}).encode()
        )

    def _ask(self, visit: Visit, target: Target, job: Job, path: str, name: Any, body: Body) -> HttpResponse | NoReply:
        recorder = self.runtime.recorder(target)
        key = recorder.keys.of_relayed(path, digest(name), job.sample, job.reworded)
        call = Call(key, HttpRequest(path, json.dumps(body).encode()), job.case_id, only_recorded=True)
        with self.locks[key]:  # or two cases that ask the same would record two replies
            (answer,) = recorder.replay_or_ask([call])
            if isinstance(answer, NoReply) and not job.only_recorded:
                visit.going_live()
                (answer,) = recorder.replay_or_ask([call._replace(only_recorded=False)])
        return answer

    def _simulate(self, job: Job, body: Body, provider: Provider) -> Reply | NoReply:
        request = job.request._replace(system=provider.system(body), messages=tuple(provider.messages(body)))
        with self.locks["simulator"]:
            return replies_of(self.runtime.simulator, [job._replace(request=request)])[0]


def _parsed(content: bytes) -> Body | None:
    try:
        body = json.loads(content)
    except (ValueError, RecursionError):
        return None
    return body if isinstance(body, dict) else None
