"""Set a command's budget from its flags and the config."""

from collections.abc import Iterable, Iterator

from prompt_regress.domain import Target
from prompt_regress.engine.options import Options
from prompt_regress.errors import UserError
from prompt_regress.net.client import Budget, Limit
from prompt_regress.project.config.load import Config
from prompt_regress.project.load import Suite


def with_budget(options: Options, config: Config, called: Iterable[Target]) -> Options:
    """Return options with one budget for all suites. What a watch has spent in earlier runs still counts."""
    budget = options.budget or Budget()
    budget.max_calls = _limit("max_calls", options.max_calls, config.max_calls)
    budget.max_cost = _limit("max_cost", options.max_cost, config.max_cost)
    if budget.max_cost:
        budget.unpriced = [target.name for target in called if not (target.price or target.can.is_simulated)]
    return options._replace(budget=budget)


def graders(config: Config) -> Iterator[Target]:
    return filter(None, (config.judge, config.embeddings))


def targets_called(suite: Suite, options: Options) -> Iterator[Target]:
    for side in options.sides or [""]:
        try:
            yield suite.target(side.rpartition("@")[2] if "@" in side else options.target)
        except UserError:  # the '@' belongs to a revision, or the name gets its error later
            continue
    yield from graders(suite.config)
    yield from (target for _, target in suite.config.source.upstream)


def _limit(key: str, flag: float | None, configured: float | None) -> Limit | None:
    if flag is not None:
        return Limit(flag, f"--{key.replace('_', '-')} {flag:.10g}")
    return None if configured is None else Limit(configured, f"{key} = {configured:.10g}")
