"""`run --shard`: record a part of the requests, and give no verdict."""

from prompt_regress.domain import digest
from prompt_regress.engine.conversations import next_job
from prompt_regress.engine.engine import Engine
from prompt_regress.engine.findings import Shard
from prompt_regress.engine.judging import chosen_versions, sides_to_run
from prompt_regress.engine.options import Listener
from prompt_regress.engine.work import Work
from prompt_regress.errors import UserError
from prompt_regress.gate import gaps
from prompt_regress.reports import Report, notices
from prompt_regress.store.keys import RequestKeys


def record_shards(work: Work, listener: Listener, number: int, of: int) -> Report:
    reports = {}
    on_models = [task for task in work.tasks if not task.suite.target(task.options.target).can.is_simulated]
    for task in on_models or work.tasks:
        with task.named_in_errors(), Engine.open(task.suite, task.options, listener) as engine:
            reports[task.name] = notices.recorded_shard(_record_shard(engine, number, of))
    return notices.of_suites(reports)


def _record_shard(engine: Engine, number: int, of: int) -> Shard:
    """Record the requests whose keys fall into the shard, which are the same on every machine and in any order."""
    if not engine.runner.responders.of_side(engine.baseline).recorded:
        raise UserError("--shard records a model's replies, and a simulator needs none", "Pick a model with --target.")
    key = RequestKeys(engine.baseline.target)
    draws = engine.runner.plan(sides_to_run(engine, chosen_versions(engine)), engine.selection.cases)
    ours = [draw for draw in draws if int(digest(key(next_job(draw, ()).request, draw.sample)), 16) % of == number - 1]
    outcomes = engine.runner.draw(ours)
    recorded = sum(outcome.status != "error" for outcome in outcomes)
    return Shard(number, of, recorded, gaps.errors(outcomes), engine.usage())
