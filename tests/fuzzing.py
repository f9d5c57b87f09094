"""Feed our parsers mutated input: the only outcomes are a value or our own error.

For a long run: python tests/fuzzing.py NAME SECONDS
"""

import io
import json
import random
import sys
import time
import zipfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import openpyxl

from prompt_regress.analysis.lint import lint
from prompt_regress.checks.answer import read_answer
from prompt_regress.engine.core import Engine
from prompt_regress.engine.options import Listener, Options
from prompt_regress.engine.versions import judge_versions
from prompt_regress.errors import UserError
from prompt_regress.files.tree import Tree
from prompt_regress.formats import template, yaml
from prompt_regress.formats.json_schema import first_problem, load_schema
from prompt_regress.project.load import load_suite
from prompt_regress.reports import FORMATS
from prompt_regress.reports.report import verdict_report
from prompt_regress.reports.suite import SuiteReport
from prompt_regress.store.recordings import Recordings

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


FUZZERS = {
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
