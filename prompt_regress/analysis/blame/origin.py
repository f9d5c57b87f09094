"""Find the prompt that gave accepted replies. A merge can put one branch's replies under the other's prompt."""

from contextlib import suppress

from prompt_regress.domain import AcceptedSide, Side, sides_differ
from prompt_regress.engine.addresses import Address, past_trees, side_at
from prompt_regress.engine.engine import Engine
from prompt_regress.errors import UserError
from prompt_regress.files.git import Repository
from prompt_regress.gate.comparison import Comparison
from prompt_regress.store.accepted import read_accepted

_MOST_COMMITS = 30


def true_reference(comparison: Comparison, engine: Engine) -> Side | None:
    """Return the past side on which broken cases were accepted, if today's accepted prompt never gave those replies."""
    assert comparison.reference
    old = comparison.reference.side
    if not (isinstance(old, AcceptedSide) and comparison.broken) or sides_differ(old, comparison.candidate.side):
        return None
    stored, file = engine.references.stored(old), old.version.file
    broken = {id: stored.cases[id].samples for id in comparison.broken if id in stored.cases}
    with suppress(UserError):  # there is no such history, or it cannot be loaded
        repository = Repository(engine.suite.tree.root)
        for commit in repository.commits_of(file, _MOST_COMMITS):
            then = read_accepted(repository.revision(commit).at(repository.prefix).read(file), file)
            if any(id in then.cases and then.cases[id].samples == samples for id, samples in broken.items()):
                if then.version.subject == stored.version.subject:
                    return None
                address = Address(commit, commit, old.version.name, None)
                engine.runner.responders.past.update(past_trees([address], engine.suite))
                return side_at(address, engine)
    return None
