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
from prompt_regress.domain import Reply, Request, Sent, Step, Target, digest, said
from prompt_regress.providers.dialects import Dialect, dialect_of
from prompt_regress.targets.responder import Job, replies_of
from prompt_regress.targets.rewording import reworded

_MOST_CALLS = 200  # for one case
_EMBEDDINGS = "/embeddings"
_APIS = {
    "openai": ("openai", "openai-responses"),
    "embeddings": ("openai", "openai-responses"),
    "anthropic": ("anthropic",),
}


class Visit:
    """What the relay sees of one case."""

    def __init__(self, job: Job, going_live: Callable[[], None] = lambda: None) -> None:
        self.job = job
        self.going_live = going_live
        self.steps: list[Step] = []
        self.problem: Reply | None = None  # the first call that got no answer
        self.missed: Sent | None = None  # that call, if it is not recorded
        self.occurrences: Counter[str] = Counter()
        self.waiting = 0
        self.answered_at = 0.0
        self.lock = threading.Lock()

    def idle_since(self) -> float:
        return time.monotonic() if self.waiting else self.answered_at

    def fail(self, problem: Reply, missed: Sent | None = None) -> HttpAnswer:
        with self.lock:
            if not self.problem:
                self.problem, self.missed = problem, missed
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
            return visit.fail(Reply(error="the run was stopped"))
        finally:
            with visit.lock:
                visit.waiting, visit.answered_at = visit.waiting - 1, time.monotonic()

    def _answer(self, visit: Visit, path: str, content: bytes) -> HttpAnswer:
        dialect, body = dialect_of(path), _parsed(content)
        if body is None or not (dialect or path.endswith(_EMBEDDINGS)):
            known = "Chat Completions, Responses, Messages and embeddings"
            return visit.fail(
                Reply(error=f"the app called {path.partition('/v1')[2] or path}, but the relay knows only {known}")
            )
        if visit.occurrences.total() >= _MOST_CALLS:
            return visit.fail(Reply(error=f"the app made more than {_MOST_CALLS} calls for one case"))
        family = dialect.FAMILY if dialect else "embeddings"
        target = self.runtime.upstream(family)
        if target.api not in _APIS[family] and not (target.can.is_simulated and dialect):
            way_out = f'Name a target for them: upstream = {{ {family} = "NAME" }}'
            return visit.fail(
                Reply(error=f"the app makes {family} calls, which {target.name} cannot answer. {way_out}")
            )
        return self._chat(visit, body, dialect, target) if dialect else self._embed(visit, body, target)

    def _chat(self, visit: Visit, own: Body, dialect: Dialect, target: Target) -> HttpAnswer:
        runtime, job = self.runtime, visit.job
        body = rewritten(own, runtime.code.rewrites, dialect, lambda line: runtime.masker.line(line, job.case))
        sent = as_sent(runtime.masker.masked(body, job.case), dialect)
        replaced = runtime.overrides(target)
        with visit.lock:
            occurrence = visit.occurrences[sent.key]
            visit.occurrences[sent.key] += 1
        if target.can.is_simulated:
            reply = self._simulate(job, body, dialect)
        else:
            outgoing = body | replaced
            if job.reworded:
                outgoing = dialect.with_first_line(
                    outgoing, reworded(Request.of("", "", {}), job.sample).system.strip()
                )
            reply = self._ask(visit, target, job, dialect.PATH, [sent.key, occurrence, replaced], outgoing)
        if reply.error:
            return visit.fail(reply, sent)

        whole = _parsed(reply.prose.encode()) if not target.can.is_simulated else None
        whole = whole or dialect.write(reply, body)  # for a simulator, or a dry run's stand-in
        read = dialect.read(whole)
        visit.steps.append(Step(reply._replace(prose=read.prose, calls=read.calls), sent=sent))
        if own.get("stream"):
            return HttpAnswer(200, dialect.stream(whole, own).encode(), "text/event-stream")
        return HttpAnswer(200, json.dumps(whole).encode())

    def _embed(self, visit: Visit, body: Body, target: Target) -> HttpAnswer:
        """One recording serves every sample, since embeddings do not vary and apps keep them."""
        job = visit.job._replace(sample=0, reworded=False)
        name = json.dumps(self.runtime.masker.masked(body, job.case))
        reply = self._ask(visit, target, job, _EMBEDDINGS, name, body)
        if reply.error:
            return visit.fail(reply)
        if _parsed(reply.prose.encode()):
            return HttpAnswer(200, reply.prose.encode())
        texts = body["input"] if isinstance(body.get("input"), list) else [""]  # a dry run has no vectors
        return HttpAnswer(
            200, json.dumps({"data": [{"index": n, "embedding": [1.0]} for n in range(len(texts))]}).encode()
        )

    def _ask(self, visit: Visit, target: Target, job: Job, path: str, name: Any, body: Body) -> Reply:
        recorder, key = self.runtime.recorder(target), digest(name)
        asked = job._replace(request=Request("", (said("app", key),), path, {}, _NO_PARAMS), only_recorded=True)
        with self.locks[key, job.sample]:  # or two cases that ask the same would record two replies
            (reply,) = replies_of(recorder, [asked])
            if reply.error and not job.only_recorded:
                visit.going_live()
                caps: Body = {cap: body[cap] for cap in ("max_tokens", "max_completion_tokens") if cap in body}
                outgoing = Request("", (said("app", json.dumps(body)),), path, {}, caps)
                (reply,) = replies_of(recorder, [asked._replace(only_recorded=False, sent=outgoing)])
        return reply

    def _simulate(self, job: Job, body: Body, dialect: Dialect) -> Reply:
        request = job.request._replace(system=dialect.system(body), messages=tuple(dialect.messages(body)))
        with self.locks["simulator"]:
            return replies_of(self.runtime.simulator, [job._replace(request=request)])[0]


_NO_PARAMS: dict[str, Any] = {}


def _parsed(content: bytes) -> Body | None:
    try:
        body = json.loads(content)
    except (ValueError, RecursionError):
        return None
    return body if isinstance(body, dict) else None
