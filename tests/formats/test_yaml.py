import json
import math
import re

import pytest
import yaml as pyyaml
from hypothesis import given, settings
from hypothesis import strategies as st

from prompt_regress.errors import UserError
from prompt_regress.formats.values import Typed, plain
from prompt_regress.formats.yaml import loads, loads_located
from tests.support.shared_data import rows

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=200)


def as_json(value):
    return json.dumps(json.loads(json.dumps(value), parse_int=float), sort_keys=True)


def test_every_real_file_is_read_right():
    for row in rows("yaml-real-files.jsonl"):
        assert as_json(loads(row["yaml"])) == as_json(row["json"]), row["source"]
        assert as_json(plain(loads_located(row["yaml"]))) == as_json(row["json"]), row["source"]


def test_the_test_suite_is_read_right_or_refused_by_name():
    outside = {"tags": "!", "explicit keys": r"\?", "directives": "(?m)^%"}
    for row in rows("yaml-test-suite.jsonl"):
        try:
            value = loads(row["yaml"])
        except UserError as error:
            named = any(
                error.message.startswith(name) and re.search(mark, row["yaml"]) for name, mark in outside.items()
            )
            assert row.get("error") or named, (row["id"], str(error))
            assert error.place.line, row["id"]
        else:
            assert not row.get("error"), row["id"]
            assert as_json(value) == as_json(row["json"]), row["id"]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("", None),
        ("# only a comment", None),
        ("\ufeffa: 1\r\nb: 2\r\n", {"a": 1, "b": 2}),
        (
            "[no, 007, 1.10, 12:30, 0x1F, 0o7, 1e3, ~, True, -.inf]",
            ["no", 7, 1.1, "12:30", 31, 7, 1e3, None, True, -math.inf],
        ),
        ("a: one\n  two\n\n  three", {"a": "one two\nthree"}),
        ("a: |+\n  x\n\nb: >-\n  y\n  z\n\n   w\nc: |2\n    v\n", {"a": "x\n\n", "b": "y z\n\n w", "c": "  v\n"}),
        ("- \"a\\\n  b \\u00e9 \\ud83d\\ude00\"\n- 'it''s\n\n  x'", ["ab é 😀", "it's\nx"]),
        ("a: &x {k: 1, j: 2}\nb:\n  <<: *x\n  j: 3\n", {"a": {"k": 1, "j": 2}, "b": {"k": 1, "j": 3}}),
        ("'<<': 1", {"<<": 1}),
        ("a: [\n  1,\n]\n", {"a": [1]}),
        ("---\na:\n- - b\n- c: d\n  e: f\n...\n", {"a": [["b"], {"c": "d", "e": "f"}]}),
        ("a: http://x/#y # note", {"a": "http://x/#y"}),
        ("问题: 退款\u3000政策", {"问题": "退款\u3000政策"}),
    ],
)
def test_values(text, value):
    assert loads(text) == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: !!str 1", "line 1, column 4: tags"),
        ("? a\n: b", "line 1, column 1: explicit keys"),
        ("%YAML 1.2\n---\na", "line 1, column 1: directives"),
        ("a: 1\n---\nb: 2", "line 2, column 1: a second document"),
        ("a: 1\nb: 2\na: 3", "line 3, column 1: duplicate key 'a', first on line 1"),
        ("a:\n\tb: 1", "line 2, column 1: a tab"),
        ("a: note: this", "line 1, column 8: ': ' inside a value"),
        ("a: {{query}}", "line 1, column 5: a list or mapping as a key"),
        ('a: "\\d+"', "line 1, column 5: unknown escape"),
        ("a: [1, 2\nb: 3", "line 1, column 4: this bracket is still open"),
        ("a: &x [*x]", "refers to the node that contains it"),
        ("[" * 5000, "nested more than 100"),
        ("- " * 5000, "nested more than 100"),
        ("a: " + "1" * 5000, "more than 3000 digits"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)), "1,000,000 nodes"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200)), "nested more than 100"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals_name_the_cause_and_the_place(text, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        loads(text)


def test_located_values_keep_lines_and_spelling():
    document = loads_located("# note\ncases:\n  - query: 007\n\n    tags: [1.10, no]\n")
    case = document["cases"][0]
    assert (case.line, case.lines) == (3, {"query": 3, "tags": 5})
    assert case == {"query": Typed("007", 7), "tags": [Typed("1.10", 1.1), "no"]}


# PyYAML writes YAML 1.1, where U+0085, U+2028 and U+2029 break lines and `1e3` or `0o7` need no quotes.
texts = st.text(
    st.sampled_from(" \n\t:#-'\"[]{},&*!|>%\\ab") | st.characters(codec="utf-8", exclude_characters="\x85\u2028\u2029"),
).filter(lambda text: not re.fullmatch(r"[-+.0-9eEo]+", text))
keys = texts.filter(lambda text: 0 < len(text) < 10 and "\n" not in text)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | texts,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=12,
)


@SEEDED
@given(values, st.sampled_from([True, False, None]), st.sampled_from([20, 80]), st.booleans(), st.integers(2, 5))
def test_what_pyyaml_writes_is_read_back(value, flow, width, unicode, indent):
    text = pyyaml.safe_dump([value], default_flow_style=flow, width=width, allow_unicode=unicode, indent=indent)
    assert loads(text) == [value]


@SEEDED
@given(texts, st.sampled_from("|>'\""), st.sampled_from([10, 80]))
def test_each_scalar_style_is_read_as_pyyaml_reads_it(text, style, width):
    written = pyyaml.safe_dump({"key": [text]}, default_style=style, width=width, allow_unicode=True)
    assert loads(written) == pyyaml.safe_load(written)


@SEEDED
@given(
    st.lists(
        st.sampled_from(["a", "b: ", "- ", "\n", "  ", "[", "]", "{", "}", ", ", "'", '"', "|\n", " #", "&x ", "*x "])
    )
)
def test_any_text_gives_a_value_or_our_error_and_agrees_with_pyyaml(pieces):
    text = "".join(pieces) + "\n"
    try:
        ours, theirs = loads(text), pyyaml.safe_load(text)
    except (UserError, pyyaml.YAMLError):
        return
    assert ours == theirs
