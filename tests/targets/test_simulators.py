import json
import sys

import pytest

from tests.support.shared_data import rows


def simulator(project, body):
    project.puppet().write("golden/a.yaml", "- {id: secret, query: hi, expected_intent: ok, vars: {n: [1]}}")
    return project.write("simulators/default.py", body)


def test_a_simulator_sees_the_request_and_nothing_of_the_case(project):
    reply = simulator(project, "def simulate(request): return vars(request)").case()["reply"]
    messages = [{"role": "system", "content": "v1 prompt"}, {"role": "user", "content": "hi"}]
    assert json.loads(reply) == {"system": "v1 prompt", "query": "hi", "messages": messages, "vars": {"n": [1]}}


def test_the_versions_own_simulator_wins(project):
    simulator(project, "def simulate(request): return 'default'").write(
        "simulators/v1.py", "simulate = lambda r: 'own'"
    )
    assert project.case()["reply"] == "own"


def test_imports_and_prints(project):
    simulator(
        project,
        """
        from dataclasses import dataclass
        from pathlib import Path
        import neighbour
        print("loading")
        @dataclass
        class Uses: annotations: "int"
        def simulate(request):
            from app.parts import words
            print("answering")
            return neighbour.O + words.K + (Path(__file__).parent / "tail.txt").read_text()
        """,
    )
    project.write("simulators/neighbour.py", "O = 'o'").write("simulators/tail.txt", "!")
    project.write("app/parts/words.py", "from .more import K").write("app/parts/more.py", "K = 'k'")
    done = project("run", "--format", "json", cwd="golden")
    assert done.json["versions"]["v1"]["cases"][0]["reply"] == "ok!"
    assert done.err.split() == ["loading", "answering"]
    assert not list(project.root.rglob("__pycache__"))


@pytest.mark.parametrize(
    ("body", "code", "phrase"),
    [
        ("\n\ndef simulate(:", 2, "simulators/default.py:1: SyntaxError"),
        ("x = 1\nimport nowhere", 2, "simulators/default.py:2: ModuleNotFoundError"),
        ("x = 1", 2, "def simulate(request)"),
        ("def simulate(request):\n  1 / 0", 3, "simulators/default.py:2: ZeroDivisionError"),
        ("def simulate(request):\n  raise SystemExit(0)", 3, "SystemExit"),
        ("def simulate(request): pass", 3, "returned NoneType"),
        ("def simulate(request): return {'a': {1}}", 3, "not JSON serializable"),
        ("def simulate(request): return 'x' * 10_000_001", 3, "larger than 10 MB"),
    ],
)
def test_a_broken_simulator(project, body, code, phrase):
    simulator(project, body)("run").expect(code, phrase)


def test_a_missing_simulator_points_to_targets(project):
    simulator(project, "")
    (project.root / "simulators/default.py").unlink()
    project("run").expect(2, "no simulator for v1", "--target")


def test_a_simulator_run_loads_no_network_or_office_code(example):
    probe = "import sys; from prompt_regress.cli import main; main(['run']); print(*sys.modules, file=sys.stderr)"
    loaded = set(example.call(sys.executable, "-S", "-c", probe).err.split())
    assert "prompt_regress.engine" in loaded
    assert not loaded & {"http", "ssl", "socket", "zipfile", "xml", "email"}


def test_all_of_clinc150(project):
    data = rows("clinc150-test.jsonl")
    cases = [{"id": r["id"], "query": r["text"], "category": r["domain"], "expected_intent": r["intent"]} for r in data]
    project.puppet().write("golden/clinc.jsonl", "\n".join(map(json.dumps, cases)))
    project.write("simulators/default.py", "simulate = lambda r: 'weather' if 'weather' in r.query else 'oos'")
    result = project.json("run")["versions"]["v1"]
    assert result["total"] == 5500
    assert result["passed"] == sum(r["intent"] == ("weather" if "weather" in r["text"] else "oos") for r in data)
