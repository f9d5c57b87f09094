"""`run --shard`: record a part of the requests, and give no verdict."""

from prompt_regress.domain import digest
from prompt_regress.engine.conversations import next_job
from prompt_regress.engine.engine import Engine
from prompt_regress.engine.findings import Shard
from prompt_regress.engine.judging import chosen_versions, sides_to_run
from prompt_regress.errors import UserError
from prompt_regress.gate import gaps
from prompt_regress.store.keys import RequestKeys


def record_shard(engine: Engine, number: int, of: int) -> Shard:
    """Record one shard.

    A request's key alone picks its shard, so that is the same on every machine and in any order.
    """
    if not engine.runner.responders.of_side(engine.baseline).recorded:
        raise UserError("--shard records a model's replies, and a simulator needs none", "Pick a model with --target.")
    key = RequestKeys(engine.baseline.target)
    draws = engine.runner.plan(sides_to_run(engine, chosen_versions(engine)), engine.selection.cases)
    ours = [draw for draw in draws if int(digest(key(next_job(draw, ()).request, draw.sample)), 16) % of == number - 1]
    outcomes = engine.runner.draw(ours)
    recorded = sum(outcome.status != "error" for outcome in outcomes)
    return Shard(number, of, recorded, gaps.errors(outcomes), engine.usage())
