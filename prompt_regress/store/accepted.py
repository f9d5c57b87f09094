"""Accepted results. They hold replies and not verdicts, so that today's checks judge both sides."""

from typing import Any, NamedTuple, get_args

from prompt_regress.domain import CaseState, Reply, Version
from prompt_regress.errors import UserError, located
from prompt_regress.files.tree import Tree
from prompt_regress.files.writing import file_name, name_of_file, remove, write_atomically
from prompt_regress.formats.values import MAX_FILE_BYTES
from prompt_regress.store import Store, jsonl
from prompt_regress.store.prompts import Texts, code_row, prompt_row, read_code, read_prompt, read_source, source_rows

_OTHER_BRANCH = "+merged.jsonl"  # no version's file can end so, since `file_name` spells out a plus
_STATES = get_args(CaseState)


class AcceptedCase(NamedTuple):
    input_digest: str
    category: str
    samples: list[tuple[Reply, ...]]
    state: CaseState | None  # None in format 1


class Accepted(NamedTuple):
    version: Version  # its file is the stored one
    target_identity: str
    target_table: dict[str, Any] | None  # as a config would have it; None for a simulator and in format 1
    cases: dict[str, AcceptedCase]
    format: int = jsonl.FORMAT
    merged: str = ""  # names the last merge that was settled here
    target_sources: str = ""


class AllAccepted(NamedTuple):
    """What has been accepted on one target."""

    versions: dict[str, Accepted]
    of_other_branch: dict[str, Accepted]  # from a merge until the next accept
    ships: str | None


def accepted_folder(store: Store) -> str:
    return f"{store.folder}/baselines"


def is_accepted_file(store: Store, path: str) -> bool:
    return path.startswith(f"{accepted_folder(store)}/") and path.endswith(".jsonl")


def other_branch_file(path: str) -> str:
    return path.removesuffix(".jsonl") + _OTHER_BRANCH


def _folder(store: Store, target_name: str) -> str:
    return f"{accepted_folder(store)}/{file_name(target_name)}"


def accepted_targets(store: Store) -> list[str]:
    """Return the names of the targets that have a baseline."""
    folders = (path.split("/")[-2] for path in store.tree.files(accepted_folder(store)) if path.endswith("/ships.json"))
    return [name_of_file(folder) for folder in folders]


def load_accepted(store: Store, target_name: str) -> AllAccepted:
    folder = _folder(store, target_name)
    files = store.tree.files(folder)
    everything = AllAccepted({}, {}, None)
    for path in files:
        if path.endswith(".jsonl"):
            accepted = read_accepted(store.tree.read(path), path)
            group = everything.of_other_branch if path.endswith(_OTHER_BRANCH) else everything.versions
            group[accepted.version.name] = accepted
    return everything._replace(ships=_read_name(store.tree, f"{folder}/ships.json", "version"))


def save_accepted(store: Store, target_name: str, versions: list[Accepted]) -> None:
    """Write the versions' results. If one is too large, none is written."""
    files = {f"{_folder(store, target_name)}/{file_name(one.version.name)}.jsonl": one for one in versions}
    for path, content in [(path, _content(path, accepted)) for path, accepted in files.items()]:
        write_atomically(store.tree.root / path, content)
        remove(store.tree.root / other_branch_file(path))


def write_accepted(store: Store, path: str, accepted: Accepted) -> None:
    write_atomically(store.tree.root / path, _content(path, accepted))


def _content(path: str, accepted: Accepted) -> list[bytes]:
    subject, texts = accepted.version.subject, Texts()
    about = {
        "version": accepted.version.name,
        "target": accepted.target_identity,
        "settings": accepted.target_table,
        "prompt": prompt_row(subject.template),
        "front_matter": dict(accepted.version.front_matter),
        "code": code_row(subject),
        "sources": accepted.target_sources,
        "merged": accepted.merged,
    }
    rows = [
        {
            "id": id,
            "category": case.category,
            "input": case.input_digest,
            "state": case.state,
            "samples": [[_reply_row(texts.shortened(reply)) for reply in sample] for sample in case.samples],
        }
        for id, case in accepted.cases.items()
    ]
    rows = [*source_rows(subject), *texts.rows(), *rows]
    header = jsonl.header(**{key: value for key, value in about.items() if value})
    content = [header, *map(jsonl.line, rows)]
    if (size := sum(map(len, content))) > MAX_FILE_BYTES:
        raise UserError(
            f"the results take {size / 10**6:.1f} MB, more than the {MAX_FILE_BYTES // 10**6} MB that can be read",
            "They were not stored. Divide the cases into suites, or accept fewer samples with --repeat.",
            file=path,
        )
    return content


def _reply_row(reply: Reply) -> jsonl.Row:
    """Serialize a reply. Tokens and time stay in the recordings, so that a line changes only with its reply."""
    steps = tuple(step._replace(reply=_unmeasured(step.reply)) for step in reply.steps)
    is_from_code = any(step.sent for step in steps)  # then no one recording holds its tokens
    return jsonl.reply_row((reply._replace(seconds=None) if is_from_code else _unmeasured(reply))._replace(steps=steps))


def _unmeasured(reply: Reply) -> Reply:
    return reply.measured_as(Reply())._replace(original=None)


def save_ships(store: Store, target_name: str, version: str) -> None:
    jsonl.save(store.tree, f"{_folder(store, target_name)}/ships.json", version=version)


def load_shipping_target(store: Store) -> str | None:
    """Return the name of the default target at the last accept. Format 1 does not store it."""
    return _read_name(store.tree, f"{store.folder}/ships-on.json", "target")


def save_shipping_target(store: Store, target_name: str) -> None:
    jsonl.save(store.tree, f"{store.folder}/ships-on.json", target=target_name)


def _read_name(tree: Tree, path: str, key: str) -> str | None:
    if not tree.is_file(path):
        return None
    match [row for _, row in jsonl.rows(tree, path)]:
        case [{"format": int(), **rest}] if isinstance(name := rest.get(key), str):
            return name
    raise _damaged(path, 1)


def read_accepted(content: bytes, path: str) -> Accepted:
    rows = jsonl.parse(content, path)
    _, head = next(rows, (1, None))
    if not head or not jsonl.has(head, format=int, version=str, target=str):
        raise _damaged(path, 1)
    with located(path):
        prompt = read_prompt(head.get("prompt"))
    if not prompt or not all(isinstance(head.get(key, {}), dict) for key in ("settings", "front_matter")):
        raise _damaged(path, 1)
    cases, sources, texts = {}, [], Texts(are_whole=head["format"] < 3)
    for number, row in rows:
        if row and "id" not in row and (source := read_source(row)):
            sources.append(source)
            continue
        if row and "id" not in row and texts.read(row):
            continue
        if not row or not jsonl.has(row, id=str, category=str, input=str, samples=list):
            raise _damaged(path, number)
        samples = [tuple(map(texts.restored, _read_sample(sample))) for sample in row["samples"]]
        if not samples or not all(samples) or row.get("state") not in (None, *_STATES):
            raise _damaged(path, number)
        cases[row["id"]] = AcceptedCase(row["input"], row["category"], samples, row.get("state"))
    if not (subject := read_code(head["code"], prompt, sources) if "code" in head else prompt):
        raise _damaged(path, 1)
    front_matter = tuple((key, str(text)) for key, text in head.get("front_matter", {}).items())
    version = Version(head["version"], subject, path, front_matter=front_matter)
    merged, target_sources = str(head.get("merged", "")), str(head.get("sources", ""))
    return Accepted(version, head["target"], head.get("settings"), cases, head["format"], merged, target_sources)


def _read_sample(rows: object) -> tuple[Reply, ...]:
    replies = [jsonl.read_reply(row) for row in rows] if isinstance(rows, list) else []
    return tuple(filter(None, replies)) if all(replies) else ()


def _damaged(path: str, line: int) -> UserError:
    hint = "After a merge conflict, run `prompt-regress stage`. Otherwise restore the file from git."
    return UserError("these accepted results are damaged", hint, file=path, line=line)
