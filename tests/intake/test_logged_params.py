"""`import --params` writes into the config only where it can read the result back."""

import json

import pytest

TARGET = 'target = "openai:m"\n'


def imported(project, server, config, file="prompt-regress.toml"):
    request = {"temperature": 0, "messages": [{"role": "user", "content": "q"}]}
    response = {"choices": [{"message": {"role": "assistant", "content": "ok"}}]}
    project.write("log.jsonl", json.dumps({"request": request, "response": response}))
    project.write("p.txt", "Sort it.").write(file, config.encode())
    project.env |= {"OPENAI_BASE_URL": server.url}
    return project("import", "log.jsonl", "--expect", "output", "--params").expect(0)


@pytest.mark.parametrize(
    ("file", "config", "sent"),
    [
        ("prompt-regress.toml", TARGET + 'prompt = "p.txt"', {}),
        (
            "prompt-regress.toml",
            TARGET + 'params = { seed = 1 }\r\n[suites.prompt]\r\nprompt = "p.txt"\r\n',
            {"seed": 1},
        ),
        ("pyproject.toml", f'[other]\nprompt = 1\n[tool.prompt-regress]\n{TARGET}prompt = "p.txt"\n', {}),
    ],
)
def test_they_are_sent_from_then_on(project, server, file, config, sent):
    imported(project, server, config, file).expect(0, f"Added the logged params to {file}: temperature.")
    project("run").expect(0)
    assert server.calls[0].body.items() >= (sent | {"temperature": 0}).items()


@pytest.mark.parametrize(
    "config",
    ['prompt = "p.txt"\nparams = { seed = 1 }\n', 'suites.a = { prompt = "p.txt" }\n', 'prompt = """\np.txt"""'],
)
def test_otherwise_the_line_is_printed(project, server, config):
    imported(project, server, TARGET + config).expect(0, "params = { temperature = 0 }")
    assert project.read("prompt-regress.toml") == TARGET + config


def test_it_is_said_when_none_were_added(project, server):
    for _ in range(2):
        done = imported(project, server, TARGET + 'prompt = "p.txt"')
    done.expect(0, "imported before", "Added no params")
