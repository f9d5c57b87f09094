"""Each run here has a cap on memory and on processor time, which anything quadratic would break many times over."""

import io
import sys
import zipfile

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")

CAPPED = (
    "import resource as r; r.setrlimit(r.RLIMIT_AS, (2**{0}, 2**{0})); r.setrlimit(r.RLIMIT_CPU, (20, 20));"
    "import prompt_regress.__main__"
)
CASE = "- {query: q, must_not_contain: never}\n"


def capped(project, *arguments, memory_bits=27):
    return project.call(sys.executable, "-c", CAPPED.format(memory_bits), *arguments)


def test_a_file_past_the_limit_is_not_read(project):
    project.puppet().write("golden/a.yaml", "")
    with open(project.root / "golden/a.yaml", "wb") as file:
        file.truncate(200_000_001)
    capped(project, "run").expect(2, "golden/a.yaml", "larger than 200 MB")


def test_a_workbook_that_unpacks_past_the_limit(project):
    with (
        zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("a", "w") as part,
    ):
        for _ in range(201):
            part.write(bytes(1_000_000))
    capped(project.puppet().write("golden/a.xlsx", file.getvalue()), "run").expect(2, "more than 200 MB")


@pytest.mark.parametrize(
    ("path", "content", "phrase"),
    [
        ("golden/b.yaml", "[" * 10**6, "nested more than 100"),
        ("golden/b.json", '{"a":' * 10**6, "nested more than 100"),
        ("prompts/v1.txt", "{{#if a}}" * 10**5, "nested more than 100"),
        (
            "golden/b.yaml",
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
            "1,000,000 nodes",
        ),
    ],
    ids=range(4),
)
def test_nesting_and_aliases(project, path, content, phrase):
    capped(project.puppet().write("golden/a.yaml", CASE).write(path, content), "run").expect(2, phrase)


@pytest.mark.parametrize(
    "reply",
    [
        "'{' * 1_000_000",
        "'{\"' * 500_000",
        '\'{"a": "\' * 300_000',
        "'{} ' * 200_000",
        "'<think>' * 700_000",
        "'{' + ' ' * 5_000_000",
        "'{\"a\":\"' + '{\\\\\"' * 500_000",
    ],
)
def test_a_huge_reply(project, reply):
    project.puppet().write("golden/a.yaml", CASE).write("simulators/default.py", f"simulate = lambda r: {reply}")
    capped(project, "run", "-o", "a.html", "-o", "a.md", memory_bits=30).expect(0, "1 case")


@pytest.mark.parametrize(
    ("path", "content", "code"),
    [
        ("golden/b.yaml", "- query: a" + " " * 10**6 + "b\n  expected_intent: 'c" + " " * 10**6 + "\n   d'", 0),
        ("golden/b.yaml", "- query: '" + "a''" * 300_000, 2),
        ("golden/b.yaml", "- {query: r, expected_any: [" + "a, " * 200_000 + "]}" + "\n" * 500_000, 0),
        ("golden/b.yaml", "".join(f"k{n}: &a{n} x\n" for n in range(10_000)), 2),
        ("golden/b.yaml", "cases:\n" + "".join(f"  k{n}: &a{n} x\n" for n in range(100_000)), 2),
        ("golden/b.json", '["' + '\\"' * 500_000, 2),
        ("golden/b.csv", "query,expected_intent\n" + "\n" * 10**6 + "a" * 10**6 + ",b" + "," * 10**6, 0),
        ("prompts/v1.txt", "v1 " + "{{" * 10**6 + "{{ " * 10**5 + "{{a" * 10**5 + "{{" + " " * 10**6, 0),
    ],
    ids=range(8),
)
def test_a_huge_file(project, path, content, code):
    project.puppet().write("golden/a.yaml", CASE).write(path, content.encode())
    capped(project, "run", memory_bits=30).expect(code)


def test_many_categories_and_a_long_prompt(project):
    project.scores(**{f"c{n}x": "pf" for n in range(10_000)})
    project.write("prompts/v2.txt", "v2\n" + "a\n" * 10)
    capped(project, "diff", "v1", "v2", "--strict", "-o", "a.html", "-o", "a.md", memory_bits=30).expect(1)
