"""Tell an edited prompt from a similar one that an application took instead. Its requests alone cannot."""

from contextlib import suppress

from prompt_regress.domain import App, Result
from prompt_regress.errors import UserError
from prompt_regress.files.git import Repository
from prompt_regress.gate.steps import steps_of
from prompt_regress.project.load import Suite


def unedited_lines(reference: Result, candidate: Result, suite: Suite) -> frozenset[str]:
    """Return the lines of later steps' prompts that only one side sent, though the sources have them as before."""
    old, new = reference.side.version.subject, candidate.side.version.subject
    if not (isinstance(old, App) and isinstance(new, App)):
        return frozenset()
    lines = _later_lines(reference) ^ _later_lines(candidate)
    with suppress(UserError):  # git does not have the former sources
        if lines:
            repository, read = Repository(suite.tree.root), suite.tree.reads.get(suite.name)
            paths = {file.path for file in set(old.sources) ^ set(new.sources)} | (read.files if read else set())
            before = b"\n".join(repository.blob(file.blob, file.path) for file in old.sources if file.path in paths)
            now = b"\n".join(suite.tree.read(file.path) for file in new.sources if file.path in paths)
            words = {line: line.strip().encode(errors="replace") for line in lines}
            return frozenset(line for line in lines if 0 < before.count(words[line]) == now.count(words[line]))
    return frozenset()


def _later_lines(result: Result) -> set[str]:
    prompts = {step.prompt for outcome in result.outcomes.values() for step in steps_of(outcome)[1:]}
    return {line for prompt in prompts for line in prompt.split("\n") if line.strip()}
