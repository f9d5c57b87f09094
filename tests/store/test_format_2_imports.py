"""Format 2 knew a command's script, but not the modules that it imports."""

import json
import shutil

import pytest

# As the release of format 2 wrote them.
TABLE = {"api": "command", "command": ["python3", "-B", "a.py"], "concurrency": 8, "timeout": 60, "retries": 3}
STORED = {
    "ships-on.json": [{"format": 2, "target": "t"}],
    "baselines/t/ships.json": [{"format": 2, "version": "v1"}],
    "baselines/t/v1.jsonl": [
        {
            "format": 2,
            "version": "v1",
            "target": "ab041bf28c",
            "settings": TABLE,
            "prompt": {"system": "p", "user": "{{query}}", "params": {}},
            "sources": "d468827e2473",
        },
        {
            "id": "case-76c311db27",
            "category": "a",
            "input": "76c311db273aef56",
            "state": "passes",
            "samples": [[{"text": "ok"}]],
        },
    ],
    "recordings/t/0001-3be6c61ebb05.jsonl": [
        {"format": 2},
        {
            "case": "case-76c311db27",
            "key": "0ada0bebdbbeb85b-ab041bf28c-44136fa355-1fb680aa1ed9.0",
            "text": "ok",
            "seconds": 0.105,
        },
    ],
}


@pytest.mark.skipif(not shutil.which("python3"), reason="the stored command names python3")
def test_a_command_replays_while_its_modules_are_as_committed(project):
    project.config('target = "t"\n[targets.t]\napi = "command"\ncommand = ["python3", "-B", "a.py"]')
    project.write("a.py", "import helper\nprint(helper.REPLY)\n").write("helper.py", "REPLY = 'ok'\n")
    project.write("prompts/v1.txt", "p\n").write("golden/a.json", [{"query": "q", "expected_intent": "ok"}])
    for path, rows in STORED.items():
        project.write(f".prompt-regress/{path}", "".join(f"{json.dumps(row)}\n" for row in rows))
    project.repository().commit_all()
    project("run", "--offline").expect(0, "1 replayed")
    project.write("helper.py", "REPLY = 'no'\n")("run", "--offline").expect(3, "no recording")
