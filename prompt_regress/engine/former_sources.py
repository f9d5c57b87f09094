"""Whether a command's or a service's files have changed, where its recordings do not say."""

from contextlib import suppress

from prompt_regress.domain import Target
from prompt_regress.errors import UserError
from prompt_regress.files.git import Repository
from prompt_regress.project.load import Suite
from prompt_regress.project.sources import digest_of, globs_of
from prompt_regress.store.accepted import load_accepted


def is_known_to_have_changed(suite: Suite, target: Target) -> bool:
    """Since they were last accepted, or since the last commit."""
    accepted = load_accepted(suite.store, target.name).versions.values()
    if any(one.target_sources not in ("", target.sources) for one in accepted):
        return True
    with suppress(UserError):  # there is no commit that has them
        repository = Repository(suite.tree.root)
        head = repository.revision("HEAD").at(repository.prefix)
        return digest_of(head, globs_of(target, suite.config, suite.tree)) != target.sources
    return False
