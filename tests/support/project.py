"""A project in a temporary folder, driven through the command line."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

from tests.support import forking

REPOSITORY = Path(__file__).resolve().parents[2]
PATIENCE = 2400 if os.environ.get("PROMPT_REGRESS_TEST_SERVER") else 240  # seconds for one command
TOOL = [sys.executable, "-m", "prompt_regress"]

# Replies with what the case's variable `reply` says, or with the variable named like the prompt's first word.
PUPPET = """
def simulate(request):
    reply = request.vars.get(request.system.split()[0], request.vars.get("reply", "ok"))
    if reply == "CRASH":
        raise RuntimeError("no answer")
    return reply if isinstance(reply, str) else str(reply).lower()
"""


def copy_checkout(destination):
    clutter = (".git", ".venv*", ".*_cache", ".hypothesis", "__pycache__", "tests", "docs")
    shutil.copytree(REPOSITORY, destination, ignore=shutil.ignore_patterns(*clutter))


def clean_environment():
    """No key, proxy or git setting of the developer's reaches a test."""
    unwanted = ("OPENAI_", "ANTHROPIC_", "GIT_", "NO_COLOR", "COLUMNS", "PYTHON", "PYTEST_")
    kept = {k: v for k, v in os.environ.items() if not k.startswith(unwanted) and not k.lower().endswith("_proxy")}
    return kept | {
        "PYTHONPATH": str(REPOSITORY),
        "PYTHONIOENCODING": "utf-8",
        "PROMPT_REGRESS_TRACEBACK": "1",
        "OPENAI_BASE_URL": "http://127.0.0.1:1/v1",
        "ANTHROPIC_BASE_URL": "http://127.0.0.1:1",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        # Or each commit would start a second git, to see whether there is anything to tidy.
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "maintenance.auto",
        "GIT_CONFIG_VALUE_0": "false",
        **{f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")},
    }


PRIORITY = "  Document routing takes priority over classification: let the document decide the intent.\n"


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    @property
    def text(self):
        return self.out + self.err

    @property
    def last_line(self):
        return self.text.splitlines()[-1]

    def expect(self, code, *phrases):
        assert self.code == code, self.text
        for phrase in phrases:
            assert phrase in self.text, self.text
        return self


def _done(code, out, err):
    done = Done(code, out.decode(errors="replace"), err.decode(errors="replace"))
    assert "Traceback" not in done.err, done.err
    return done


class Project:
    def __init__(self, root):
        self.root = root
        self.env = clean_environment()
        root.mkdir(parents=True, exist_ok=True)

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=1)
        file.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
        return self

    def read(self, path):
        return (self.root / path).read_text(encoding="utf-8")

    def replace(self, path, old, new):
        assert old in self.read(path)
        return self.write(path, self.read(path).replace(old, new).encode())

    def config(self, text):
        return self.write("prompt-regress.toml", text)

    def puppet(self, *versions):
        for version in versions or ("v1",):
            self.write(f"prompts/{version}.txt", f"{version} prompt\n")
        return self.write("simulators/default.py", PUPPET)

    def scores(self, **categories):
        """Cases for v1 and v2. In "pf pp", the first case passes and then fails; `e` is an error."""
        replies = {"p": "ok", "f": "wrong", "e": "CRASH"}
        cases = [
            {
                "id": f"{category}{n}",
                "category": category,
                "query": f"{category} {n}",
                "expected_patterns": "ok",
                "vars": {"v1": replies[before] + " one" * (before != "e"), "v2": replies[after]},
            }
            for category, pairs in categories.items()
            for n, (before, after) in enumerate(pairs.split(), 1)
        ]
        return self.puppet("v1", "v2").write("golden/cases.json", cases)

    def example(self):
        for folder in ("golden", "prompts", "simulators"):
            shutil.copytree(REPOSITORY / folder, self.root / folder, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(REPOSITORY / "pyproject.toml", self.root)
        return self

    def model(self, server, cases=1, settings="", top=""):
        """One prompt, answered by the server. Cases pass on "ok"."""
        self.config(
            f'target = "local"\n{top}\n[targets.local]\napi = "openai"\nbase_url = "{server.url}/v1"\n'
            f'model = "m"\n{settings}\n'
        )
        entries = [{"id": f"c{n}", "query": f"q{n}", "expected_intent": "ok"} for n in range(cases)]
        return self.write("prompts/v1.txt", "first prompt\n").write("golden/cases.json", entries)

    def call(self, *command, cwd=".", stdin="", **env):
        done = subprocess.run(
            command,
            cwd=self.root / cwd,
            env=self.env | env,
            input=stdin.encode(),
            capture_output=True,
            timeout=PATIENCE,
        )
        return _done(done.returncode, done.stdout, done.stderr)

    def __call__(self, *arguments, cwd=".", stdin="", **env):
        if sys.platform != "linux" or "PYTHONPATH" not in self.env or any(name.startswith("PYTHON") for name in env):
            return self.call(*TOOL, *arguments, cwd=cwd, stdin=stdin, **env)
        return _done(*forking.run(arguments, self.root / cwd, self.env | env, stdin.encode(), timeout=PATIENCE))

    def git(self, *arguments, **options):
        return self.call("git", *arguments, **options).expect(0).out

    def commit(self, *arguments, **options):
        return self.call("git", "commit", "-qm", "change", *arguments, **options)

    def commit_all(self):
        self.git("add", "-A")
        return self.commit()

    def repository(self):
        self.git("init", "-qb", "main")
        self.commit_all().expect(0)
        return self

    def install_hook(self):
        """On Linux the hook then forks the command too. The tests of its script run `hook install` themselves."""
        self("hook", "install").expect(0)
        if sys.platform == "linux":
            self.env |= forking.variables_for_stand_in(self.env)
            for hook in (".git/hooks/pre-commit", ".git/hooks/pre-merge-commit"):
                self.replace(hook, shlex.quote(sys.executable), shlex.quote(str(forking.STAND_IN)))
        return self

    def stored_files(self, kind):
        return sorted(path for path in (self.root / ".prompt-regress" / kind).rglob("*") if path.is_file())

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*TOOL, *arguments], cwd=self.root, env=self.env, **pipes | options)

    def json(self, *arguments, **options):
        return self(*arguments, "--format", "json", **options).json

    def cases(self, *arguments, version="v1", **options):
        report = self.json("run", version, *arguments, **options)
        return {case["id"]: case for case in report["versions"][version]["cases"]}

    def case(self, *arguments, **options):
        (case,) = self.cases(*arguments, **options).values()
        return case
