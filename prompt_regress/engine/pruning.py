"""Drop the recordings that nothing in the project uses any more."""

from prompt_regress.engine.core import Engine
from prompt_regress.engine.references import References
from prompt_regress.engine.runner import Runner
from prompt_regress.model import SIMULATOR, Draw
from prompt_regress.project.requests import fits


def prune(engine: Engine) -> int:
    """In use are the requests of every prompt, current or accepted, for every case, skipped ones too."""
    project, baseline, responders = engine.project, engine.baseline, engine.runner.responders
    replay = Runner(project, responders.replaying())
    references = References(replay, project.cases)
    accepted = references.on(baseline.target).versions
    versions = [*project.versions.values(), *(one.version for one in accepted.values())]
    sides = [baseline._replace(version=version) for version in versions]
    replay.draw([Draw(side, case) for side in sides for case in project.cases if fits(side, case)])
    for name in accepted:
        references.find(name, baseline)

    used = [key for one in (responders, replay.responders) for r in one.recorders.values() for key in r.answered]
    targets = (baseline.target, project.config.judge, project.config.embeddings)
    recorded = {target.name: target for target in targets if target and target is not SIMULATOR}
    # Of the judge's and the embeddings' recordings, only those that were made for this target.
    return sum(responders.shelf(target).own.prune(used, baseline.target.name) for target in recorded.values())
