"""Whether a schema's properties were reordered, where its recordings do not say in which order they were sent."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from prompt_regress.domain import Request, Target, Template, property_order
from prompt_regress.errors import UserError
from prompt_regress.files.git import Repository
from prompt_regress.project.config.load import load_config
from prompt_regress.project.load import Suite
from prompt_regress.project.prompts.requests import build_request
from prompt_regress.project.prompts.versions import versions_of
from prompt_regress.store.accepted import load_accepted
from prompt_regress.targets.responder import Job


class FormerOrder:
    """The accepted prompts tell it, and else the last commit."""

    def __init__(self, suite: Suite, target: Target) -> None:
        self.suite = suite
        self.target = target

    def differs(self, job: Job, has_own_replies: Callable[[Request], bool]) -> bool:
        """An order that has replies under its own key did not give those under the key of format 1."""
        if self.of_target_differs:
            return True
        for prompts in (self._accepted, self._head[0]):
            twins = (job.request._replace(params=p.params, tools=p.tools) for p in prompts if _asks_the_same(p, job))
            if orders := [_order_in(twin) for twin in twins if not has_own_replies(twin)]:
                return _order_in(job.request) not in orders
        return False

    @cached_property
    def of_target_differs(self) -> bool:
        """Format 1 stores no settings of its target, so only git can tell."""
        now = self.target
        if now.identity == now.unordered_identity or not (then := self._head[1].get(now.name)):
            return False
        then = then._replace(sources=now.sources, override=now.override)
        return then.unordered_identity == now.unordered_identity and then.identity != now.identity

    @cached_property
    def _accepted(self) -> list[Template]:
        return [
            one.version.template
            for one in load_accepted(self.suite.store, self.target.name).versions.values()
            if isinstance(one.version.subject, Template)
        ]

    @cached_property
    def _head(self) -> tuple[list[Template], dict[str, Target]]:
        with suppress(UserError):  # there is no commit that has the project
            repository = Repository(self.suite.tree.root)
            head = repository.revision("HEAD").at(repository.prefix)
            config = load_config(head, self.suite.name)
            return [
                one.subject for one in versions_of(head, config, []).values() if isinstance(one.subject, Template)
            ], config.targets
        return [], {}


def _order_in(request: Request) -> list[list[str]]:
    return property_order([request.params, request.tools])


def _asks_the_same(prompt: Template, job: Job) -> bool:
    """In all but order."""
    request = job.request
    if not job.case or (prompt.params, prompt.tools) != (request.params, request.tools):
        return False
    with suppress(UserError):  # the case lacks one of its variables
        first = build_request(prompt, job.case)
        return first.system == request.system and first.messages == request.messages[: len(first.messages)]
    return False
