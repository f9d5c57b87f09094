"""Feed our parsers mutated input: the only outcomes are a value or our own error.

For a long run: python -m tests.support.fuzzing NAME SECONDS
"""

import gzip
import io
import json
import random
import sys
import tempfile
import time
import zipfile
import zlib
from contextlib import contextmanager, suppress
from pathlib import Path

import openpyxl

from prompt_regress.analysis.lint import lint
from prompt_regress.app.relay import read_request
from prompt_regress.app.sent import as_sent, rewritten
from prompt_regress.checks.answer import read_answer
from prompt_regress.domain import Reply, Rewrite, Template
from prompt_regress.engine.engine import Engine
from prompt_regress.engine.judging import judge_versions
from prompt_regress.engine.options import Listener, Options
from prompt_regress.errors import UserError
from prompt_regress.files.tree import DiskTree, Tree
from prompt_regress.formats import template, yaml
from prompt_regress.formats.event_stream import frames, write_frame
from prompt_regress.formats.front_matter import without_front_matter
from prompt_regress.formats.javascript.constants import Constants, readable
from prompt_regress.formats.javascript.literals import literals
from prompt_regress.formats.javascript.tokens import Tokens
from prompt_regress.formats.json_schema import first_problem, load_schema
from prompt_regress.intake.entries import EntryReader
from prompt_regress.intake.importing import ImportOptions, import_log
from prompt_regress.intake.log_file import LogFile
from prompt_regress.intake.masking import Masking, cleaned
from prompt_regress.intake.new_cases import NewCases
from prompt_regress.intake.promptfoo import import_tests
from prompt_regress.net.client import CallFailed
from prompt_regress.net.framing import Response
from prompt_regress.net.http_errors import Filtered
from prompt_regress.project.config.load import load_config
from prompt_regress.project.load import load_configured, load_suite
from prompt_regress.providers import provider_for
from prompt_regress.reports import FORMATS
from prompt_regress.reports.suite import SuiteReport
from prompt_regress.reports.work import verdict_report
from prompt_regress.store.approvals import read_approval
from prompt_regress.store.recordings import Recordings
from prompt_regress.targets.http_stream import read_stream
from tests.support.logs import SHAPES
from tests.support.project import Project
from tests.support.promptfoo import MEANINGS
from tests.support.providers import SAMPLES

PIECES = [
    *"\n\n\t :-,;[]{}\"'\\#&*!|>%?<=/.0 \0\x1b\ufeff\x85二é",
    *("\n  ", "- ", ": ", "---", "...", "<<", "&a ", "*a", "{{", "}}", "{{#if a}}", "{{else}}", "{{/if}}", "</think>"),
    *("null", "true", "[]", "{}", '""', "-1", "1e999", ".nan", "9" * 400, "\\ud800", "\\U", "\r\n", "format"),
]
YAML = """---
defaults: &d {tags: [a, 'b c'], vars: {n: 1.10}}
cases:
  - <<: *d
    id: "a\\tb"
    query: >-
      folded
      text
    history: [{role: user, content: hi}]
    expected_fields: {a.0: ">=1", b: [1, {c: ~}]}
    expected_regex: {pattern: '(?P<n>a)', groups: {n: a}}
    expected_json_schema: {type: object, properties: {a: {items: {multipleOf: 2}}}}
    metadata: {x: [1]}
  - turns:
    - one
    - {query: two, min_length: 1, expected_script: latin, expected_n: 2}
    must_not_leak_prompt: true
    judge:
      criteria: [relevance]
      reference: |+
        kept
"""
SCHEMA = {
    "$defs": {"a": {"$anchor": "a", "type": ["integer", "null"], "multipleOf": 0.5, "maximum": 3}},
    "properties": {"x": {"$ref": "#a"}, "y": {"prefixItems": [{"enum": [1]}], "contains": True, "uniqueItems": True}},
    "patternProperties": {"^z[\\s]$": {"minLength": 1}},
    "if": {"required": ["x"]},
    "then": {"oneOf": [{"dependentRequired": {"x": ["y"]}}, False]},
    "unevaluatedProperties": {"$ref": "#/$defs/a"},
}
REPLY = {"text": '{"a": [2]}', "flaw": "", "tokens_in": 1, "tokens_out": 1, "seconds": 0.1}
ACCEPTED = {"format": 2, "version": "v1", "target": "t", "prompt": {"system": "s", "user": "{{query}}", "params": {}}}
CASE = {"id": "b", "category": "b", "input": "INPUT", "state": "lost", "samples": [[REPLY]]}
FORMER = {"settings": {"api": "openai", "model": "m", "params": {"a": 1}}}
FILES = {
    "prompts/v1.yaml": "system: |\n  a {{query}}\nuser: '{{#if n}}{{n}}{{/if}}'\nparams: {a: [1]}\nversion: v1\n",
    "golden/a.yaml": YAML,
    "golden/b.jsonl": '{"id": "b", "query": "q", "expected_patterns": ["a", 1.10], "vars": {"x": {"y": null}}}\n',
    "golden/c.csv": 'T\nid;Query;expected_any;expected_fields;conversation\nc;"q\n""r""";"[""a""]";a: 1;k\n;s;a;;k\n',
    "simulators/default.py": "simulate = lambda request: {'a': [2], 'n': len(request.system)}",
    "prompt-regress.toml": (
        'critical = ["a"]\nthresholds = { a = 0.1 }\njudge = "t"\ncolumns.query = "Q"\n[targets.t]\napi = "http"\n'
        'url = "u"\nbody = { a = "{{query}}" }\nheaders.a = "b"\nprice = { input = 1 }\nparams.a = [1]\ntimeout = 1\n'
    ),
    ".prompt-regress/reviews.jsonl": '{"format": 1}\n{"case": "b", "reply": "r", "verdict": "pass", "reason": "x"}\n',
    ".prompt-regress/baselines/simulator/ships.json": '{"format": 1, "version": "v1"}\n',
    ".prompt-regress/baselines/simulator/v1.jsonl": f"{json.dumps(ACCEPTED)}\n{json.dumps(CASE)}",
    ".prompt-regress/baselines/m/ships.json": '{"format": 2, "version": "v1"}\n',
    ".prompt-regress/baselines/m/v1.jsonl": f"{json.dumps(ACCEPTED | FORMER)}\n{json.dumps(CASE)}",
    ".prompt-regress/ships-on.json": '{"format": 2, "target": "m"}\n',
    ".prompt-regress/recordings/simulator/1-a.jsonl": '{"format": 1}\n' + json.dumps({"key": "a-b-c-d.0", **REPLY}),
}


class MemoryTree(Tree):
    def __init__(self, files):
        super().__init__(Path("/nowhere"))
        self.content = files

    def is_file(self, path):
        return path in self.content

    def is_folder(self, path):
        return bool(self.files(path))

    def files(self, folder):
        return sorted(path for path in self.content if path.startswith(f"{folder}/"))

    def read(self, path):
        return self.content[path]


def mutate(rng, data):
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        start = rng.randrange(len(data) + 1)
        end = start + rng.choice([0, 0, 1, 1, 3, 10])
        if rng.random() < 0.3:  # a whole word, so that the syntax around it survives
            while start and data[start - 1 : start].isalnum():
                start -= 1
            end = start
            while data[end : end + 1].isalnum():
                end += 1
            if data[start - 1 : start] == data[end : end + 1] == b'"' and start:
                start, end = start - 1, end + 1
        elsewhere = rng.randrange(len(data) + 1)
        piece = rng.choice(
            [rng.choice(PIECES).encode()] * 6 + [b"", b"", data[elsewhere : elsewhere + 12], rng.randbytes(1)]
        )
        data = data[:start] + piece + data[end:]
    return data


def mutated_text(rng, seed):
    return mutate(rng, seed.encode()).decode(errors="replace")


def clean_files():
    files = {path: content.encode() for path, content in FILES.items()}
    (case,) = (case for case in load_suite(MemoryTree(files), []).cases if case.id == "b")
    return {path: content.replace(b"INPUT", case.input_digest.encode()) for path, content in files.items()}


def workbook_parts():
    book = openpyxl.Workbook()
    for row in (["query", "expected_intent", "category"], ["a", True, "x"], [1.5, 7], [45000, "b"]):
        book.active.append(row)
    book.active["A4"].number_format = "yyyy-mm-dd"
    book.active.merge_cells("C2:C3")
    book.save(file := io.BytesIO())
    with zipfile.ZipFile(file) as archive:
        return {
            name: archive.read(name)
            for name in sorted(archive.namelist())
            if "theme" not in name and "Props" not in name
        }


CLEAN, PARTS = clean_files(), workbook_parts()


def whole_run(files):
    """From bytes to every report, offline."""
    tree = MemoryTree(files)
    suite = load_suite(tree, [])
    lint(suite)
    Recordings(suite.store, "simulator", lambda _: None).why_missing("a-b-c-e.0")
    options = Options(offline=True, target="simulator")
    with Engine.open(suite, options, Listener(*[lambda *_: None] * 3)) as engine:
        findings = engine.findings(judge_versions(engine, [suite.baseline]))
    for format in FORMATS:
        verdict_report(SuiteReport(findings, options, "run")).render(format)


def some_file(*prefixes):
    def fuzz(rng):
        path = rng.choice([path for path in CLEAN if path.startswith(prefixes)])
        whole_run(CLEAN | {path: mutate(rng, CLEAN[path])})

    return fuzz


def workbook(rng):
    damaged = rng.choice([*PARTS, *["xl/worksheets/sheet1.xml"] * 6, None, None])
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in PARTS.items():
            archive.writestr(
                zipfile.ZipInfo(name), mutate(rng, content) if name == damaged else content, zipfile.ZIP_DEFLATED
            )
    data = file.getvalue() if damaged else mutate(rng, file.getvalue())
    load_suite(MemoryTree({"golden/a.xlsx": data, "prompts/v1.txt": b"s"}), [])


def schema(rng):
    try:
        document = json.loads(mutated_text(rng, json.dumps(SCHEMA)))
    except ValueError:
        return
    loaded = load_schema(document)
    for value in ({"x": 1, "y": [1, 2], "z ": "a", "w": 10**400}, {"w": float("inf")}, [], "a", 1.5):
        first_problem(loaded, value)


def with_one_changed(rng, container, change):
    key = rng.choice(list(container) if isinstance(container, dict) else range(len(container)))
    changed = container.copy()
    changed[key] = change(rng, container[key])
    return changed


def mutated_json(rng, value):
    """Still JSON, but with one value of another shape."""
    if isinstance(value, dict | list) and value and rng.random() < 0.85:
        return with_one_changed(rng, value, mutated_json)
    if isinstance(value, str) and rng.random() < 0.5:
        return mutated_text(rng, value)
    return rng.choice([None, True, -1, 1e99, 10**30, "", "\ud800", "{", [], {}, [None], [[]], [{}], {"": []}, [value]])


def either_way(rng, value):
    return mutated_text(rng, json.dumps(value)) if rng.random() < 0.3 else json.dumps(mutated_json(rng, value))


def model_stream(rng):
    provider = provider_for(api := rng.choice(list(SAMPLES)))
    stream = provider.write_stream(SAMPLES[api].calling, {"stream_options": {"include_usage": True}})
    if provider.STREAM_TYPE.endswith("eventstream"):
        found = list(frames(stream))
        n = rng.randrange(len(found))
        found[n] = found[n]._replace(payload=either_way(rng, json.loads(found[n].payload)).encode(errors="replace"))
        stream = b"".join(map(write_frame, found))
    else:
        lines = stream.decode().split("\n")
        n = rng.choice([n for n, line in enumerate(lines) if line.startswith(("data: {", "{"))])
        start = lines[n].index("{")
        lines[n] = lines[n][:start] + either_way(rng, json.loads(lines[n][start:]))
        stream = "\n".join(lines).encode(errors="replace")
    with suppress(CallFailed):
        body = provider.join_stream(mutate(rng, stream) if rng.random() < 0.2 else stream)
        provider.read_reply(body)
        provider.write_stream(body, {})


def event_stream(rng):
    """The checksums are made anew, so that the damage gets past them to the lengths and the headers."""

    def signed(content):
        return content + zlib.crc32(content).to_bytes(4)

    provider = provider_for("bedrock")
    found = list(frames(provider.write_stream(SAMPLES["bedrock"].calling, {})))
    written, n = list(map(write_frame, found)), rng.randrange(len(found))
    headers, payload = bytearray(written[n][12 : -4 - len(found[n].payload)]), found[n].payload
    if rng.random() < 0.5:
        headers += bytes([1, 97, rng.randrange(11)]) + rng.choice(
            [b"\0\0", rng.randbytes(rng.choice([0, 1, 4, 8, 16]))]
        )
    elif rng.random() < 0.3:
        headers = headers.replace(b"\5event", rng.choice([b"\5error", b"\11exception"]))
    else:
        headers = mutate(rng, headers)
    lengths = [16 + len(headers) + len(payload), len(headers)]
    if rng.random() < 0.2:
        lengths[rng.randrange(2)] = rng.choice([0, 15, 16, rng.randrange(300), 2**32 - 1])
    written[n] = signed(signed(b"".join(length.to_bytes(4) for length in lengths)) + headers + payload)
    with suppress(CallFailed):
        provider.read_reply(provider.join_stream(b"".join(written)))


def service_stream(rng):
    events = [{"event": "message", "answer": "a"}, {"event": "message_end", "code": 0, "error": None}]
    text = "".join(f"event: x\ndata: {either_way(rng, event)}\r\n\n" for event in events)
    settings = {"reply_path": rng.choice(["answer", None]), "error_path": "code"}
    with suppress(CallFailed, Filtered):
        read_stream(Response(200, {}, text.encode(errors="replace")), settings)


CALLS = [{"id": "1", "type": "function", "function": {"name": "f", "arguments": "{}"}}]
REQUEST = {
    "model": "m",
    "system": [{"type": "text", "text": "s"}],
    "instructions": "s",
    "tools": [{"name": "f", "description": "d"}],
    **dict.fromkeys(
        ("messages", "input"),
        (
            {"role": "system", "content": "s"},
            {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "f"}], "tool_calls": CALLS},
            {"role": "tool", "type": "function_call_output", "tool_call_id": "1", "content": "r"},
            {"role": "user", "content": [{"type": "text", "text": "q bo@x.org 415-555-2671"}]},
        ),
    ),
}
REQUEST = json.loads(json.dumps(REQUEST))


def relay_request(rng):
    """As the relay reads it, keys it, changes it and answers it for a simulator."""
    body, provider = either_way(rng, REQUEST).encode(errors="replace"), provider_for(rng.choice(list(SAMPLES)))
    plain = b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
    chunked = b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(body), body)
    data = b"POST /s/v1 HTTP/1.1\r\n" + rng.choice([plain, chunked])
    try:
        request = read_request(io.BytesIO(mutate(rng, data) if rng.random() < 0.3 else data))
        parsed = json.loads(request[3] if request else "")
    except ValueError:  # the relay hangs up, or refuses it
        return
    if isinstance(parsed, dict):
        rewrites = [Rewrite("s", None), Rewrite(None, "t"), Rewrite('"m"', None, param="model")]
        changed = rewritten(parsed, rewrites, provider, str)
        as_sent(changed, provider)
        provider.write_stream(provider.write_reply(Reply("a"), changed), changed)


def pieces_of(value):
    yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from pieces_of(item)


PARTS_OF_GEMINI = [{"type": "tool_call_response", "id": "1"}, {"functionResponse": {}}, {"function_call": {"args": {}}}]
RECORDS = [*SHAPES.values(), {"request": REQUEST}, {"messages": [{"role": "user", "parts": PARTS_OF_GEMINI}]}]
LOG_PIECES = list(pieces_of(RECORDS))
LOG_KEYS = sorted({key for piece in LOG_PIECES if isinstance(piece, dict) for key in piece})


def grafted(rng, value):
    """With a key or a value from another shape of log."""
    if isinstance(value, dict | list) and value and rng.random() < 0.8:
        return with_one_changed(rng, value, grafted)
    if isinstance(value, dict) and rng.random() < 0.7:
        key = rng.choice([*value, *rng.sample(LOG_KEYS, 3)])
        key = rng.choice([key, key, f"{key}.0", f"{key.rpartition('.')[0]}.0", ".".join(key.split(".")[:3]) + ".0"])
        return value | {
            key: mutated_json(rng, rng.choice(LOG_PIECES)) if rng.random() < 0.4 else rng.choice(LOG_PIECES)
        }
    return rng.choice([lambda piece: piece, json.dumps])(rng.choice(LOG_PIECES))


def log_record(rng):
    """Only as far as a case's fields, which is many times as fast as an import."""
    record = rng.choice(RECORDS)
    for _ in range(rng.choice([1, 2, 4])):
        record = grafted(rng, record)
    paths = rng.choice([{}, {}, {"query": "request", "reply": "response"}, {"history": "messages", "a": "data.0"}])
    log = LogFile(Path())
    log.records = lambda: [(1, record)] if isinstance(record, dict) else []
    for _, entry in EntryReader(Template.of("s"), paths, []).entries(log):
        json.dumps(cleaned([entry.fields, entry.reply and entry.reply.text], Masking()), ensure_ascii=False).encode()


def log(rng):
    """Through `import`, whose golden file must load."""
    record = rng.choice([*SHAPES.values(), {"request": REQUEST, "response": SHAPES["chat"]["response"]}])
    data = f"{either_way(rng, record)}\n{either_way(rng, record)}\n".encode(errors="replace")
    if rng.random() < 0.2:
        data = mutate(rng, json.dumps([mutated_json(rng, record), record], indent=rng.choice([None, 1])).encode())
    with scratch_project() as (root, new):
        (root / "a").write_bytes(mutate(rng, gzip.compress(data, mtime=0)) if rng.random() < 0.1 else data)
        paths = rng.choice([{}, {}, {"query": "request.messages"}, {"history": "request", "tags": "response"}])
        paths = {"query": "request", "reply": "response"} if rng.random() < 0.2 else paths
        reader = EntryReader(new.suite.versions["v1"].template, paths, [])
        import_log(LogFile(root / "a"), reader, ImportOptions(["intent"], rng.choice([None, 2])), new)


def promptfoo(rng):
    assertions = [{"type": kind, "value": value} for kind, value, *_ in rng.sample(MEANINGS, 3)]
    test = {"description": "d", "vars": {"q": ["a", "b"], "name": "n"}, "assert": assertions, "metadata": {"a": 1}}
    with scratch_project() as (root, new):
        text = either_way(rng, {"defaultTest": {"options": {}, "vars": {}}, "tests": [test, "file://b.csv"]})
        (root / "a.json").write_bytes(text.encode(errors="replace"))
        (root / "b.csv").write_bytes(mutate(rng, b'q,__expected,__metadata:a\nx,"similar(0.5):a",1\n'))
        import_tests(root / "a.json", None, None, new)


@contextmanager
def scratch_project():
    with tempfile.TemporaryDirectory() as folder:
        tree = DiskTree(Project(Path(folder)).puppet().config("").root)
        new = NewCases(load_configured(tree, load_config(tree), [], is_growing=True), "golden/new.yaml")
        yield tree.root, new
        try:
            new.save()
            assert len(load_configured(tree, load_config(tree), [], is_growing=True).cases) == len(new.entries)
        except UserError as error:
            raise AssertionError("cases that were taken cannot be written or loaded") from error


def approval(rng):
    header = {"format": 3, "id": "a-1", "reason": "intended", "suites": ["s"]}
    rows = [header, {"name": "billing", "score": 0.5}, {"name": "a", "score": None}]
    lines, n = list(map(json.dumps, rows)), rng.randrange(len(rows))
    lines[n] = either_way(rng, rows[n])
    data = "\n".join(lines).encode(errors="replace")
    found = read_approval(MemoryTree({"a": mutate(rng, data) if rng.random() < 0.3 else data}), "a")
    assert found.losses and all(score is None or 0 <= score <= 1 for score in found.losses.values())


def front_matter(rng):
    text = mutated_text(rng, "---\nname: a\n# note\nmodel:\n  api: chat\n---\n\nsystem:\nBe brief.\n---\n")
    assert text.endswith(without_front_matter(text))


JAVASCRIPT = r"""import d from "d"; // it's
const A: Record<string, string> = { a: 'x\u{1F600}', ...b, "c": `y ${B.trim()} ${`${z.w}`}` } as const, N = 1.5;
let B = dedent`\n  a\`` + ["b", ...["c"], N].filter(Boolean).join("\n") /* " */
export function f({ q }: P, r = /[/"]/g): string { const s = A["c"]; return String.raw`${q}${s}${g()}` }
class C { static p = Object.freeze({ m: [{ role: "user" }] }); m() { return "a" / 2 } }
const g = () => "g", e = <T,>(a) => <p id="a" {...a}>it's {`b`}<br /></p>;
module.exports = { agent: new Agent({ i: B }) };
"""


def javascript(rng):
    source = mutated_text(rng, JAVASCRIPT)
    for _ in range(rng.randrange(3)):
        at = rng.randrange(len(source) + 1)
        source = source[:at] + rng.choice(["`", "${a}", "()", "=>", "+", " as ", "<a>", "A", "return "]) + source[at:]
    tokens = Tokens(source, jsx=rng.random() < 0.9)
    for literal in literals(tokens):
        assert all(literal.start <= part.start <= part.end <= literal.end for part in literal.parts)
        assert literal.first_line == source.count("\n", 0, literal.start) + 1
    constants = Constants(tokens, "{%s}".__mod__)
    json.dumps(dict(readable(constants)), ensure_ascii=False).encode()
    assert constants.source_as_read().count("\n") == source.count("\n")


FUZZERS = {
    "javascript": javascript,
    "model_stream": model_stream,
    "event_stream": event_stream,
    "approval": approval,
    "service_stream": service_stream,
    "relay_request": relay_request,
    "log": log,
    "log_record": log_record,
    "promptfoo": promptfoo,
    "front_matter": front_matter,
    "yaml": lambda rng: rng.choice([yaml.loads, yaml.loads_located])(
        mutated_text(rng, rng.choice([YAML, "", "a: |2\n   b\n"]))
    ),
    "template": lambda rng: template.fill(
        mutated_text(rng, "{{a}} {{#if b.0}}{{ b }}{{else}}{x}{{/if}}"), {"a": 1, "b": [1]}
    ),
    "prose": lambda rng: read_answer(
        mutated_text(rng, '<think>{</think>So ```{"a": [1.5e3, {"b": "\\u00e9"},],}``` {}'), None
    ),
    "schema": schema,
    "workbook": workbook,
    "golden": some_file("golden/", "prompts/"),
    "config": some_file("prompt-regress.toml"),
    "stored": some_file(".prompt-regress/"),
}


def attempt(name, seed):
    """Whether the input was accepted."""
    try:
        FUZZERS[name](random.Random(seed))
    except UserError:
        return False
    except Exception as error:
        error.add_note(f"fuzzer {name}, seed {seed}")
        raise
    return True


if __name__ == "__main__":
    deadline, first = time.monotonic() + float(sys.argv[2]), random.randrange(10**12)
    seed = first
    while time.monotonic() < deadline:
        attempt(sys.argv[1], seed := seed + 1)
    print(f"{sys.argv[1]}: {seed - first:,} inputs")
