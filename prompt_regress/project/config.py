"""`prompt-regress.toml`, or `[tool.prompt-regress]` in `pyproject.toml`."""

import re
import tomllib
from collections.abc import Collection
from fractions import Fraction
from typing import NamedTuple

from prompt_regress.errors import UserError, collected, raise_all, suggest
from prompt_regress.files.tree import Tree
from prompt_regress.formats.values import odd_spaces_named, too_deep
from prompt_regress.model import SIMULATOR, Rules, Target
from prompt_regress.project import settings, source_config
from prompt_regress.project.field_names import KNOWN, refuse_typo
from prompt_regress.project.layout import Layout
from prompt_regress.project.settings import Table
from prompt_regress.project.source_config import Source, read_source
from prompt_regress.project.target_config import find_target, needs_model, read_target

OWN_FILE = "prompt-regress.toml"
PYPROJECT = "pyproject.toml"
_MISNAMED = ("prompt_regress.toml", ".prompt-regress.toml", "prompt-regress.TOML", "prompt-regress.toml.txt")
_KEYS = (
    *("baseline", "versions", "target", "targets"),
    *("critical", "threshold", "thresholds", "known_failures", "min_score", "strict", "pass_rate"),
    *("max_broken", "reword"),
    *("columns", "judge", "judge_band", "embeddings", "similarity"),
    *source_config.KEYS,
)


class Config(NamedTuple):
    table: Table
    rules: Rules
    baseline: str
    versions: list[str]
    target: Target
    targets: dict[str, Target]
    columns: dict[str, list[str]]  # a field's headers in spreadsheets
    judge: Target | None
    judge_band: tuple[float, float] | None
    embeddings: Target | None
    similarity: float
    source: Source
    layout: Layout


def config_file(tree: Tree) -> str | None:
    if tree.is_file(OWN_FILE):
        return OWN_FILE
    # A pyproject.toml that does not speak of us is none of our business, even if it is broken.
    if tree.is_file(PYPROJECT) and re.search(rb"prompt[-_]regress", tree.read(PYPROJECT)):
        return PYPROJECT if _read_table(tree, PYPROJECT) else None
    return None


def load_config(tree: Tree) -> Config:
    file = config_file(tree)
    if not file and (misnamed := next(filter(tree.is_file, _MISNAMED), None)):
        raise UserError("a config of this name is not read", f"Rename it to {OWN_FILE}.", file=misnamed)
    table = (_read_table(tree, file) if file else None) or Table({}, "", "", [])
    table.allow(_KEYS, {"tool": f"In {OWN_FILE} the keys stand at the top, with no [tool.prompt-regress] header."})
    critical = table.get("critical", settings.texts, [])
    rules = Rules(
        critical=frozenset(critical) if "critical" in table.values else None,
        threshold=table.get("threshold", settings.share, Rules().threshold),
        thresholds=table.table("thresholds").each(settings.share),
        known_failures=_known_failures(table),
        min_score=table.get("min_score", settings.share, None),
        strict=table.get("strict", settings.flag, False),
        pass_rate=table.get("pass_rate", _pass_rate, Rules().pass_rate),
        max_broken=table.get("max_broken", settings.number(0, 10**9, whole=True), None),
        reword=table.get("reword", settings.flag, False),
    )
    tables = table.table("targets")
    targets = {name: target for name in tables.values if (target := read_target(name, tables.table(name)))}
    raise_all(table.errors)
    config = Config(
        table,
        rules,
        baseline=table.get("baseline", settings.text, ""),
        versions=table.get("versions", settings.texts, list[str]()),
        target=table.get("target", lambda name: find_target(settings.text(name), targets), SIMULATOR),
        targets=targets,
        columns=_columns(table.table("columns")),
        judge=table.get("judge", lambda name: _model(name, targets), None),
        judge_band=table.get("judge_band", _band, None),
        embeddings=table.get("embeddings", lambda name: _embedder(name, targets), None),
        similarity=table.get("similarity", settings.number(0.001, 1), 0.85),
        source=read_source(table, Source(), targets),
        layout=Layout(),
    )
    if not config.source.app:
        for name in (name for name, target in targets.items() if needs_model(target)):
            tables.complain(name, f"the target {name!r} has no model", "Add model = ... to its table.")
    if config.judge_band and "embeddings" not in table.values:
        table.complain("judge_band", "judge_band needs embeddings", 'Name their target: embeddings = "NAME".')
    raise_all(table.errors)
    return config


def check_names(config: Config, categories: Collection[str], versions: Collection[str]) -> None:
    """A misspelt name would silently switch a rule off."""
    errors: list[UserError] = []
    rules = config.rules
    for key, names, known, problem in (
        ("critical", sorted(rules.critical or ()), categories, "no case has the category"),
        ("thresholds", rules.thresholds, categories, "no case has the category"),
        ("known_failures", rules.known_failures, categories, "no case has the category"),
        ("baseline", filter(None, [config.baseline]), versions, "prompts/ has no version"),
        ("versions", config.versions, versions, "prompts/ has no version"),
    ):
        for name in names:
            if name not in known:
                with collected(errors), config.table._replace(start=config.table.find(key)).at(name):
                    raise UserError(f"{key}: {problem} {name!r}", suggest(name, known))
    raise_all(errors)


def _columns(table: Table) -> dict[str, list[str]]:
    for field in table.values:
        with collected(table.errors), table.at(field):
            refuse_typo(field)
            if (headers := table.values[field]) in ("query", "category", "expected_intent") and field not in KNOWN:
                raise UserError("the field comes first, then your header", f'Write: {headers} = "{field}"')
    return table.each(settings.texts)


def _model(name: object, targets: dict[str, Target]) -> Target:
    if (target := find_target(settings.text(name), targets)) is SIMULATOR:
        raise UserError("a simulator cannot do this job", "Name a model's target.")
    if needs_model(target):
        raise UserError(f"the target {target.name!r} has no model", "Add model = ... to its table.")
    return target


def _embedder(name: object, targets: dict[str, Target]) -> Target:
    if (target := _model(name, targets)).api != "openai":
        raise UserError(f"the api {target.api} has no embeddings", 'Name a target with api = "openai".')
    return target._replace(api="embeddings")


def _band(value: object) -> tuple[float, float]:
    ends = [settings.number(0, 1)(end) for end in value] if isinstance(value, list) else []
    if len(ends) != 2 or ends[0] > ends[1]:
        raise UserError("expected a lower and an upper similarity", "Write: judge_band = [0.4, 0.95]")
    return ends[0], ends[1]


def _pass_rate(value: object) -> Fraction:
    if not (rate := settings.share(value)):
        raise UserError("at 0 every case would pass", "Write the share of samples that must pass, such as 0.8.")
    return rate


def _known_failures(table: Table) -> dict[str, str]:
    if isinstance(table.values.get("known_failures"), list | str):
        return dict.fromkeys(table.get("known_failures", settings.texts, []), "")
    return table.table("known_failures").each(settings.text)


def _read_table(tree: Tree, file: str) -> Table | None:
    source = tree.text(file)
    try:
        table = Table(tomllib.loads(source), file, source, [])
    except RecursionError:
        raise too_deep().at(file) from None
    except ValueError as error:
        message, _, where = str(error).partition(" (at ")
        line, column = map(int, re.findall("[0-9]+", where) or (source.count("\n") + 1, 0))
        hint = 'Text needs straight quotes, as in: baseline = "v1".'
        with odd_spaces_named(source):
            raise UserError(f"not valid TOML: {message}", hint, file=file, line=line, column=column) from None
    if file == OWN_FILE:
        return table
    tools = table.table("tool").values
    if "prompt_regress" in tools:
        with table.at("prompt_regress"):
            raise UserError("unknown table [tool.prompt_regress]", "Did you mean [tool.prompt-regress]?")
    if "prompt-regress" not in tools:
        return None
    return table.table("tool").table("prompt-regress")._replace(start=table.find("tool.prompt-regress"))
