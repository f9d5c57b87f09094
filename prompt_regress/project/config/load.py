"""`prompt-regress.toml`, or `[tool.prompt-regress]` in `pyproject.toml`."""

import re
import tomllib
from collections.abc import Collection, Iterator
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple, get_args

from prompt_regress.domain import MEANS, SIMULATOR, SOLE_SUITE, TRAITS, AppSetup, Rules, Target
from prompt_regress.errors import UserError, collected, raise_all, suggest
from prompt_regress.files.tree import Tree
from prompt_regress.formats.values import odd_spaces_named, too_deep
from prompt_regress.project.cases.field_names import KNOWN, refuse_typo
from prompt_regress.project.config import settings, source
from prompt_regress.project.config.layout import Layout
from prompt_regress.project.config.settings import Table
from prompt_regress.project.config.source import Source, read_source
from prompt_regress.project.config.targets import find_target, needs_model, read_target
from prompt_regress.targets import APIS

OWN_FILE = "prompt-regress.toml"
PYPROJECT = "pyproject.toml"
_MISNAMED = ("prompt_regress.toml", ".prompt-regress.toml", "prompt-regress.TOML", "prompt-regress.toml.txt")
KEYS = (
    *("baseline", "versions", "target", "targets"),
    *Rules._fields,
    *("columns", "defaults", "judge", "judge_band", "embeddings", "similarity", "mask"),
    *source.KEYS,
)
_SUITE_KEYS = tuple(key for key in KEYS if key != "targets")
_LIMITS = ("max_calls", "max_cost")  # of a whole command, so no suite has its own
_COMPARE_HINT = "It is a check of the cases: put it under [defaults]."
_SUITE_NAME = "[A-Za-z0-9][A-Za-z0-9_-]{0,63}"  # it names folders, and stands in commands


class NoSuchSuite(UserError):
    pass


class Config(NamedTuple):
    table: Table  # the suite's own
    top: Table
    rules: Rules
    baseline: str
    versions: tuple[str, ...]
    target: Target
    targets: dict[str, Target]
    columns: dict[str, tuple[str, ...]]  # a field's names and paths in the golden files
    judge: Target | None
    judge_band: tuple[float, float] | None
    embeddings: Target | None
    similarity: float
    source: Source
    layout: Layout
    defaults: tuple[Table, ...] = ()  # those at the top, then the suite's own
    mask: tuple[re.Pattern[str], ...] = ()  # what else `import` and `audit` mask
    max_calls: int | None = None
    max_cost: float | None = None
    against: str | None = None


def config_file(tree: Tree) -> str | None:
    if tree.is_file(OWN_FILE):
        return OWN_FILE
    # A pyproject.toml that does not speak of us is none of our business, even if it is broken.
    if tree.is_file(PYPROJECT) and re.search(rb"prompt[-_]regress", tree.read(PYPROJECT)):
        return PYPROJECT if _read_table(tree, PYPROJECT) else None
    return None


def load_config(tree: Tree, suite: str = SOLE_SUITE) -> Config:
    configs = load_configs(tree)
    if suite not in configs:
        message = f"there is no suite {suite!r}" if suite else "the project is divided into suites"
        raise NoSuchSuite(message, "Check the config's [suites].")
    return configs[suite]


def load_configs(tree: Tree) -> dict[str, Config]:
    """Return each suite's config, by its name."""
    file = config_file(tree)
    if not file and (misnamed := next(filter(tree.is_file, _MISNAMED), None)):
        raise UserError("a config of this name is not read", f"Rename it to {OWN_FILE}.", file=misnamed)
    table = (_read_table(tree, file) if file else None) or Table({}, "", "", [])
    hints = {"tool": f"In {OWN_FILE} the keys stand at the top, with no [tool.prompt-regress] header."}
    table.allow((*KEYS, *_LIMITS, "against", "suites"), hints | {"compare": _COMPARE_HINT})
    rules = _rules(table, Rules())
    tables = table.table("targets")
    targets = {name: target for name in tables.values if (target := read_target(name, tables.table(name)))}
    raise_all(table.errors)
    blank = Config(table, table, rules, "", (), SIMULATOR, targets, {}, None, None, None, 0.85, Source(), Layout())
    top = _read(table, blank)._replace(
        max_calls=table.get("max_calls", settings.number(0, 10**9, whole=True), None),
        max_cost=table.get("max_cost", settings.cost, None),
        against=table.get("against", settings.text, None),
    )
    configs: dict[str, Config] = _suites(top) if "suites" in table.values else {SOLE_SUITE: top}
    for name in (name for name, target in targets.items() if needs_model(target)):
        users = (one for one in configs.values() if one.target.name == name or not one.layout.suite)
        if any(not one.source.app for one in users):
            tables.complain(name, f"the target {name!r} has no model", "Add model = ... to its table.")
    for config in configs.values():
        if config.judge_band and "embeddings" not in config.table.values | table.values:
            where = config.table if "judge_band" in config.table.values else table
            where.complain("judge_band", "judge_band needs embeddings", 'Name their target: embeddings = "NAME".')
            break
    raise_all(table.errors)
    return configs


def _suites(top: Config) -> dict[str, Config]:
    tables, configs = top.table.table("suites"), dict[str, Config]()
    if top.table.values["suites"] == {}:
        tables.complain("suites", "[suites] is empty", "Add a table such as [suites.router], or remove it.")
    spellings: dict[str, str] = {}
    for name in tables.values:
        near = tables._replace(start=tables.find(f"suites.{name}"))  # the name alone may stand in an earlier path
        if not re.fullmatch(_SUITE_NAME, name):
            near.complain(name, f"a suite cannot be named {name!r}", "Use letters, digits, '-' and '_'.")
        elif (twin := spellings.setdefault(name.lower(), name)) != name:
            near.complain(name, f"the suites {twin!r} and {name!r} differ only in case", "Rename one.")
        elif not isinstance(tables.values[name], dict):
            near.complain(name, f"{name!r} is not a table", "Give each suite a header, such as [suites.router].")
        else:
            table = near.table(name)
            hints = dict.fromkeys(_LIMITS, "All suites share one budget: move it above the first [table].")
            hints["compare"] = _COMPARE_HINT
            hints["against"] = "All suites share one base: move it above the first [table]."
            table.allow(_SUITE_KEYS, hints | {"targets": "Targets serve all suites: write [targets.NAME] at the top."})
            configs[name] = _read(table, top._replace(rules=_rules(table, top.rules), layout=Layout(name)))
    return configs


def _rules(table: Table, inherited: Rules) -> Rules:
    """Read each rule as its type says, so that a new one needs no line here."""
    by_type = {Fraction: settings.share, bool: settings.flag, int: settings.number(0, 10**9, whole=True)}
    special = {"critical": lambda names: frozenset(settings.texts(names)), "pass_rate": _pass_rate}
    special["ignore_unsent"] = settings.texts
    values: dict[str, Any] = {}
    for key, kind in Rules.__annotations__.items():
        if key not in table.values:
            continue
        if key == "thresholds":
            values[key] = table.table(key).each(settings.share)
        elif key == "max_change":
            values[key] = _max_change(table.table(key))
        elif key == "known_failures":
            values[key] = _known_failures(table)
        else:
            read = special.get(key) or by_type[next(iter(get_args(kind)), kind)]
            values[key] = table.get(key, read, getattr(inherited, key))
    return inherited._replace(**values)


def _read(table: Table, inherited: Config) -> Config:
    targets = inherited.targets
    return inherited._replace(
        table=table,
        baseline=table.get("baseline", settings.text, inherited.baseline),
        versions=table.get("versions", settings.texts, inherited.versions),
        target=table.get("target", lambda name: find_target(settings.text(name), targets), inherited.target),
        columns=_columns(table.table("columns")) if "columns" in table.values else inherited.columns,
        defaults=inherited.defaults + _defaults(table, targets),
        judge=table.get("judge", lambda name: _model(name, targets), inherited.judge),
        judge_band=table.get("judge_band", _band, inherited.judge_band),
        embeddings=table.get("embeddings", lambda name: _embedder(name, targets), inherited.embeddings),
        similarity=table.get("similarity", settings.number(0.001, 1), inherited.similarity),
        mask=inherited.mask + table.get("mask", settings.regexes, ()),
        source=read_source(table, inherited.source, targets),
    )


def named_in(config: Config, inherited: bool) -> Iterator[tuple[str, str, str]]:
    """Yield the key, kind and name of each category and version that the suite's own or inherited keys name."""
    rules = config.rules
    for key, kind, names in (
        ("critical", "category", sorted(rules.critical or ())),
        ("thresholds", "category", rules.thresholds),
        ("known_failures", "category", rules.known_failures),
        ("baseline", "version", filter(None, [config.baseline])),
        ("versions", "version", config.versions),
    ):
        if (key not in config.table.values) == inherited:
            yield from ((key, kind, name) for name in names)


def check_names(config: Config, categories: Collection[str], versions: Collection[str]) -> None:
    """Refuse unknown categories and versions, since a misspelt name would silently switch a rule off."""
    known = {"category": categories, "version": versions}
    problems = {"category": "no case has the category", "version": f"{config.layout.prompts}/ has no version"}
    unknown = [(key, kind, name) for key, kind, name in named_in(config, inherited=False) if name not in known[kind]]
    raise_all([unknown_name(config.table, key, name, problems[kind], known[kind]) for key, kind, name in unknown])


def unknown_name(table: Table, key: str, name: str, problem: str, known: Collection[str]) -> UserError:
    line = table._replace(start=table.find(key)).line_of(name)
    return UserError(f"{key}: {problem} {name!r}", suggest(name, known), file=table.file, line=line)


def with_versions(config: Config, versions: Collection[str]) -> Config:
    """Drop the inherited version names that this suite does not have."""
    own = config.table.values
    return config._replace(
        baseline=config.baseline if "baseline" in own or config.baseline in versions else "",
        versions=tuple(name for name in config.versions if "versions" in own or name in versions),
    )


def _columns(table: Table) -> dict[str, tuple[str, ...]]:
    for field in table.values:
        with collected(table.errors), table.at(field):
            refuse_typo(field)
            if (headers := table.values[field]) in ("query", "category", "expected_intent") and field not in KNOWN:
                raise UserError("the field comes first, then your header", f'Write: {headers} = "{field}"')
    return table.each(settings.texts)


def _defaults(table: Table, targets: Collection[str]) -> tuple[Table, ...]:
    """Check the keys of [defaults]. The values are read with the cases, since a check may name a file."""
    if "defaults" not in table.values:
        return ()
    defaults = table.table("defaults")
    for key in defaults.values:
        if key in ("id", "query", "turns"):
            defaults.complain(key, f"{key!r} cannot be the same for every case", "Give it in the golden files.")
        elif key in KEYS and key not in (*KNOWN, "user", "app", "services", *AppSetup._fields):
            hint = "Move it above the first [table]. A variable of this name goes under 'vars'."
            defaults.complain(key, f"{key!r} is a key of the config, not a case's field", hint)
    judge = defaults.values.get("judge")
    if isinstance(judge, str) and (judge in targets or re.fullmatch(rf"({'|'.join(APIS)}):\S+", judge)):
        hint = "Move it above the first [table]. Under [defaults], judge lists the criteria."
        defaults.complain("judge", f"{judge!r} is a target, not a criterion", hint)
    return (defaults,)


def _model(name: object, targets: dict[str, Target]) -> Target:
    if (target := find_target(settings.text(name), targets)).can.is_simulated:
        raise UserError("a simulator cannot do this job", "Name a model's target.")
    if needs_model(target):
        raise UserError(f"the target {target.name!r} has no model", "Add model = ... to its table.")
    return target


def _embedder(name: object, targets: dict[str, Target]) -> Target:
    if not (target := _model(name, targets)).can.embeds:
        apis = ", ".join(name for name in APIS if APIS[name].can.embeds)
        raise UserError(f"the api {target.api} has no embeddings", f"Name a target whose api is one of: {apis}.")
    return target


def _band(value: object) -> tuple[float, float]:
    ends = [settings.number(0, 1)(end) for end in value] if isinstance(value, list) else []
    if len(ends) != 2 or ends[0] > ends[1]:
        raise UserError("expected a lower and an upper similarity", "Write: judge_band = [0.4, 0.95]")
    return ends[0], ends[1]


def _pass_rate(value: object) -> Fraction:
    if not (rate := settings.share(value)):
        raise UserError("at 0 every case would pass", "Write the share of samples that must pass, such as 0.8.")
    return rate


def _max_change(table: Table) -> dict[str, Fraction]:
    table.allow(TRAITS)
    limits = {key: table.get(key, settings.ratio if key in MEANS else settings.share, None) for key in table.values}
    return {trait: limit for trait, limit in limits.items() if limit is not None}


def _known_failures(table: Table) -> dict[str, str]:
    if isinstance(table.values.get("known_failures"), list | str):
        return dict.fromkeys(table.get("known_failures", settings.texts, ()), "")
    return table.table("known_failures").each(settings.text)


_parsed = lru_cache(maxsize=4)(tomllib.loads)  # a command looks at its config several times


def _read_table(tree: Tree, file: str) -> Table | None:
    source = tree.text(file)
    try:
        table = Table(_parsed(source), file, source, [])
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
