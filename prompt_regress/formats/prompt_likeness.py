"""Guess from a name, a path or a text whether it is meant for a model."""

import re

AGENT_FILES = ("skill.md", "agents.md", "claude.md")
JINJA_FILES = (".j2", ".jinja", ".jinja2")
PROMPT_START = re.compile(r"\s*(You are|You're|Your (task|job|role)|Act as|你是)", re.IGNORECASE)
NO_PROMPTS = re.compile(
    r"(^|/)(package\.json|prompt-regress\.toml|[^/]*lock\.(json|yaml)|(openapi|swagger)[^/]*)$|(^|/)(locales?|i18n)/"
)
_MIN_WORDS = 5
_NO_PROSE = re.compile(
    r"\s*(<!doctype|<html|<div|select\b.*\bfrom\b|create table|#!|diff --git|import \w+$)", re.IGNORECASE | re.MULTILINE
)
_SKIPPED = re.compile(
    r"(^|/)(\.(?!\./)[^/]*|tests?|__tests__|__mocks__|e2e|docs?|golden|simulators|node_modules|migrations|dist|out"
    r"|vendor)/|(^|/)test_[^/]*$|(^|[/_])tests?\.py$|\.(test|spec|stories|min|d)\.[cm]?[jt]sx?$"
)
_SKILL = re.compile(r"\.\w+/skills/[^/]+/SKILL\.md")  # Agents keep their skills in hidden folders.
_ASIDE = re.compile(r"(^|/)(examples?|samples?|demos?|scripts|evals?|benchmarks?|legacy|deprecated|notebooks)/")


def is_prose(text: str) -> bool:
    return len(re.findall(r"[^\W\d]{2,}\s|[\u4e00-\u9fff]", text)) >= _MIN_WORDS and not _NO_PROSE.match(text)


def may_hold_prompts(path: str) -> bool:
    """Tell a project's own code and texts from its tests, its documents and what it was built from."""
    return not _SKIPPED.search(path) or bool(_SKILL.fullmatch(path))


def is_aside(path: str) -> bool:
    """Tell whether a file seems to be no part of the application in use."""
    return bool(_ASIDE.search(path))


def is_for_developers(path: str) -> bool:
    """Tell whether a file instructs the coding agents that work on the project."""
    return path.lower().rpartition("/")[2] in AGENT_FILES and ("/" not in path or bool(re.match(r"\.\w", path)))
