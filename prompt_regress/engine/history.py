"""What the accepted results and the last commit tell about a target, where its older recordings do not."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from prompt_regress.domain import Job, Request, Target, Template, property_order
from prompt_regress.errors import UserError
from prompt_regress.files.git import Repository
from prompt_regress.files.tree import Tree
from prompt_regress.project.config.load import load_config
from prompt_regress.project.load import Suite
from prompt_regress.project.prompts.requests import build_request
from prompt_regress.project.prompts.versions import versions_of
from prompt_regress.project.sources import digest_of, globs_of, named_by_command
from prompt_regress.store.accepted import load_accepted
from prompt_regress.store.keys import unordered_identity


class ProjectHistory:
    def __init__(self, suite: Suite, target: Target) -> None:
        self.suite = suite
        self.target = target

    def prompt_was_reordered(self, job: Job, has_own_replies: Callable[[Request], bool]) -> bool:
        """Tell whether the property order changed. An order with replies under its own key is not the former one."""
        for prompts in (self._accepted, self._head[0]):
            twins = (job.request._replace(params=p.params, tools=p.tools) for p in prompts if _asks_the_same(p, job))
            if orders := [_order_in(twin) for twin in twins if not has_own_replies(twin)]:
                return _order_in(job.request) not in orders
        return False

    def sources_without_imports(self) -> str:
        """Return the digest that a command's sources had in format 2, which did not follow imports."""
        suite, target = self.suite, self.target
        if target.source_globs or (globs := globs_of(target, suite.config, suite.tree)) == suite.config.source.sources:
            return target.sources
        return digest_of(suite.tree, named) if (named := named_by_command(target, globs)) else ""

    def sources_changed(self, former: str) -> bool:
        suite, target = self.suite, self.target
        accepted = load_accepted(suite.store, target.name).versions.values()
        if any(one.target_sources not in ("", former, target.sources) for one in accepted):
            return True
        with suppress(UserError):  # there is no commit that has them
            return digest_of(self._head_tree(), globs_of(target, suite.config, suite.tree)) != target.sources
        return False

    def target_was_reordered(self) -> bool:
        now = self.target
        if now.identity == unordered_identity(now) or not (then := self._head[1].get(now.name)):
            return False
        then = then._replace(sources=now.sources, override=now.override)
        return unordered_identity(then) == unordered_identity(now) and then.identity != now.identity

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
            head = self._head_tree()
            config = load_config(head, self.suite.name)
            return [
                one.subject for one in versions_of(head, config, []).values() if isinstance(one.subject, Template)
            ], config.targets
        return [], {}

    def _head_tree(self) -> Tree:
        return Repository(self.suite.tree.root).project_at("HEAD")


def _order_in(request: Request) -> list[list[str]]:
    return property_order([request.params, request.tools])


def _asks_the_same(prompt: Template, job: Job) -> bool:
    """Tell whether the prompt makes the job's request, apart from the order of properties."""
    request = job.request
    if not job.case or (prompt.params, prompt.tools) != (request.params, request.tools):
        return False
    with suppress(UserError):  # the case lacks one of its variables
        first = build_request(prompt, job.case)
        return first.system == request.system and first.messages == request.messages[: len(first.messages)]
    return False
