"""Stand-ins for GitHub and GitLab: a bare origin, an API for comments on loopback, and a runner of the workflows."""

import os
import re
import shlex
import shutil
import sys
import zipfile
from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit

from prompt_regress.cli.ci.origin import PLACEHOLDER
from prompt_regress.formats.yaml import loads
from tests.support.project import TOOL, Done, Project
from tests.support.server import Handler, Http, Server

TOKEN = "made-up-token"
BOT = {"id": 1, "login": "github-actions[bot]"}
ZEROS = "0" * 40
GITLAB_PROGRAMS = os.environ.get("PROMPT_REGRESS_TEST_GITLAB")  # a folder with gitlab-ci-local and its Node


class _Handler(Handler):
    do_PATCH = do_PUT = Handler.do_POST

    def parse_request(self):
        is_fine = super().parse_request()
        if is_fine:
            self.headers["X-Method"] = self.command
        return is_fine


class Comments(Server):
    """Serves the comments of request number 7, as either host does."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass, self.respond, self.rows = _Handler, self._answer, []

    def add(self, body, user=BOT):
        self.rows.append({"id": len(self.rows), "body": body, "user": user, "author": user})
        return self.rows[-1]

    def _answer(self, call):
        url = urlsplit(call.path)
        asked = f"{call.headers['X-Method']} {url.path}"
        on_github, on_gitlab = "/repos/o/r/issues", "/projects/5/merge_requests/7/notes"
        if call.headers["Authorization"] != f"Bearer {TOKEN}":
            return Http(401)
        if asked == "GET /user":
            return Http(200, BOT)
        if asked in (f"GET {on_github}/7/comments", f"GET {on_gitlab}"):
            size, page = (int(parse_qs(url.query)[key][0]) for key in ("per_page", "page"))
            return Http(200, self.rows[size * (page - 1) : size * page])
        if asked in (f"POST {on_github}/7/comments", f"POST {on_gitlab}"):
            return Http(201, self.add(call.body["body"]))
        if found := re.fullmatch(rf"(?:PATCH {on_github}/comments|PUT {on_gitlab})/(\d+)", asked):
            self.rows[int(found[1])]["body"] = call.body["body"]
            return Http(200, self.rows[int(found[1])])
        return Http(404)


@dataclass
class Host:
    """The author's repository is pushed to the origin, and each job gets a fresh clone of that."""

    author: Project
    api: Comments
    folder: str = "."
    jobs: int = 0

    def __post_init__(self):
        self.place = Project(self.author.root.parent / self.NAME)
        self.author.git("init", "-qb", "trunk")
        self.init().expect(0)
        (file,) = self.author.root.glob(f".{self.NAME}/**/*.yml")
        self.file = file.relative_to(self.author.root).as_posix()
        self.author.replace(self.file, PLACEHOLDER, self.tool()).commit_all().expect(0)
        self.place.git("init", "-q", "--bare", "-b", "trunk", "origin")
        self.author.git("remote", "add", "origin", (self.place.root / "origin").as_uri())
        self.author.git("push", "-q", "origin", "trunk")

    def init(self):
        """Not forked, since the process that forks must not start in a test's network namespace."""
        return self.author.call(*TOOL, "init", self.folder, "--ci", self.NAME)

    def tip(self, name="HEAD"):
        return self.author.git("rev-parse", name).strip()

    def push(self, branch):
        self.author.commit_all().expect(0)
        self.author.git("push", "-qf", "origin", f"HEAD:refs/heads/{branch}")

    def clone(self, branch):
        self.jobs += 1
        self.place.git("clone", "-q", "-b", branch, (self.place.root / "origin").as_uri(), f"job{self.jobs}")
        job = Project(self.place.root / f"job{self.jobs}")
        job.git("checkout", "-q", "--detach")
        job.git("branch", "-qD", branch)
        job.env |= {"PIP_NO_INDEX": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
        return job


class GitHub(Host):
    """Runs the `run` steps as they stand. The actions and pipx are imitated."""

    NAME = "github"

    def tool(self):
        python = shlex.quote(sys.executable)
        scripts = {"pipx": "true", "python3": f'{python} "$@"', "prompt-regress": f'{python} -m prompt_regress "$@"'}
        for name, command in scripts.items():
            self.place.write(f"bin/{name}", f"#!/bin/sh\nexec {command}\n").root.joinpath("bin", name).chmod(0o755)
        return "git+https://example.invalid/tool.git@1"

    def pull_request(self, branch, is_fork=False):
        job = self.clone("trunk")
        job.git("merge", "-q", "--no-ff", "-m", "merge", f"origin/{branch}")
        about = {"pull_request.number": "7", "pull_request.head.repo.full_name": "fork/r" if is_fork else "o/r"}
        return self._run(job, "pull_request", about, has_key=not is_fork)

    def queued(self, branch, base):
        return self._run(self.clone(branch), "merge_group", {"merge_group.base_sha": base})

    def pushed(self, before):
        return self._run(self.clone("trunk"), "push", {"before": before})

    def night(self):
        return self._run(self.clone("trunk"), "schedule", {})

    def _run(self, job, event, about, has_key=True):
        workflow, temporary = loads(job.read(self.file)), Project(self.place.root / f"temp{self.jobs}")
        assert event in workflow["on"]
        context = {f"github.event.{key}": value for key, value in about.items()}
        context |= {"github.token": TOKEN, "github.repository": "o/r", "runner.temp": str(temporary.root)}
        context |= {"secrets.MODEL_KEY": "made-up-key"} if has_key else {}
        files = {f"GITHUB_{name}": temporary.write(name, "").root / name for name in ("OUTPUT", "PATH", "STEP_SUMMARY")}
        job.env |= {name: str(path) for name, path in files.items()} | workflow["env"]
        job.env |= {"GITHUB_EVENT_NAME": event, "GITHUB_REPOSITORY": "o/r", "GITHUB_RUN_ID": str(self.jobs)}
        job.env |= {"GITHUB_API_URL": self.api.url, "GITHUB_SERVER_URL": self.api.url}
        job.env |= {"RUNNER_TEMP": str(temporary.root)}

        def filled(text):
            return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: context.get(found[1], ""), text)

        code, log, saved = 0, "", self.place.root / "saved"
        (steps,) = (one["steps"] for one in workflow["jobs"].values())
        for step in steps:
            if not _holds(step.get("if", "success()"), code, context):
                continue
            if "/cache/" in step.get("uses", ""):
                ends = (saved, filled(step["with"]["path"]))
                source, destination = ends if "restore" in step["uses"] else ends[::-1]
                if os.path.isdir(source):
                    shutil.copytree(source, destination, dirs_exist_ok=True)
            elif "run" in step:
                assert "${{" not in step["run"]
                path = [*temporary.read("PATH").splitlines(), str(self.place.root / "bin"), job.env["PATH"]]
                env = {name: filled(value) for name, value in step.get("env", {}).items()}
                folder, env["PATH"] = step.get("working-directory", "."), os.pathsep.join(path)
                done = job.call(
                    "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"], cwd=folder, **env
                )
                code, log = code or (0 if step.get("continue-on-error") else done.code), log + done.text
                for name, _, value in (line.partition("=") for line in temporary.read("OUTPUT").splitlines()):
                    context.setdefault(f"steps.{step.get('id')}.outputs.{name}", value)
        self.summary = temporary.read("STEP_SUMMARY")
        assert job.git("status", "--porcelain") == ""
        return Done(code, log, "")


def _holds(condition, code, context):
    def is_true(term):
        if " == " in term:
            return len({context.get(name) for name in term.split(" == ")}) == 1
        return {"always()": True, "!cancelled()": True, "success()": code == 0}[term]

    return all(map(is_true, condition.removeprefix("${{ ").removesuffix(" }}").split(" && ")))


class GitLab(Host):
    """Runs the pipeline with gitlab-ci-local's shell executor, which first checks it against GitLab's schema."""

    NAME = "gitlab"

    def tool(self):
        """Return a wheel that holds only the command. The code comes from PYTHONPATH."""
        wheel = self.place.root / "command-1-py3-none-any.whl"
        with zipfile.ZipFile(wheel, "w") as archive:
            for name, text in {
                "METADATA": "Metadata-Version: 2.1\nName: command\nVersion: 1\n",
                "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
                "entry_points.txt": "[console_scripts]\nprompt-regress = prompt_regress.cli:main\n",
                "RECORD": "",
            }.items():
                archive.writestr(f"command-1.dist-info/{name}", text)
        return str(wheel)

    def pull_request(self, branch, is_fork=False):
        job = self.clone(branch)
        about = {"IID": "7", "PROJECT_ID": "5", "SOURCE_PROJECT_ID": "6" if is_fork else "5"}
        about["DIFF_BASE_SHA"] = job.git("merge-base", "HEAD", "origin/trunk").strip()
        variables = {f"CI_MERGE_REQUEST_{name}": value for name, value in about.items()}
        return self._run(job, "merge_request_event", variables, has_key=not is_fork)

    def queued(self, branch, base):
        about = {"IID": "7", "PROJECT_ID": "5", "SOURCE_PROJECT_ID": "5", "TARGET_BRANCH_SHA": base}
        variables = {f"CI_MERGE_REQUEST_{name}": value for name, value in about.items()}
        return self._run(self.clone(branch), "merge_request_event", variables)

    def pushed(self, before):
        return self._run(self.clone("trunk"), "push", {"CI_COMMIT_BRANCH": "trunk", "CI_COMMIT_BEFORE_SHA": before})

    def night(self):
        return self._run(self.clone("trunk"), "schedule", {"CI_COMMIT_BRANCH": "trunk", "CI_COMMIT_BEFORE_SHA": ZEROS})

    def _run(self, job, source, variables, has_key=True):
        variables |= {"CI_PIPELINE_SOURCE": source, "CI_DEFAULT_BRANCH": "trunk", "CI_PROJECT_ID": "5"}
        variables |= {"CI_API_V4_URL": self.api.url, "PROMPT_REGRESS_COMMENT_TOKEN": TOKEN}
        variables |= {"MODEL_KEY": "made-up-key"} if has_key else {}
        job.write(".git/info/exclude", ".gitlab-ci-local*\n").write(".gitlab-ci-local-variables.yml", variables)
        # The cache is imitated. gitlab-ci-local has one only with --shell-isolation, which wipes after_script's files.
        (cache,) = (one["cache"] for one in loads(job.read(self.file)).values())
        state, saved = job.root / cache["paths"][0], self.place.root / "saved"
        if saved.is_dir():
            shutil.copytree(saved, state)
        path = os.pathsep.join([GITLAB_PROGRAMS, os.path.dirname(sys.executable), job.env["PATH"]])
        options = ("--force-shell-executor", "--no-color")
        done = job.call("gitlab-ci-local", *options, PATH=path, HOME=str(self.place.root), TMPDIR=str(self.place.root))
        if state.is_dir() and (cache["when"] == "always" or not done.code):
            shutil.copytree(state, saved, dirs_exist_ok=True)
        assert "starting shell" in done.text, done.text
        assert job.git("status", "--porcelain") == ""
        failed = re.search(r"finished in .* FAIL (\d+)", done.text)
        assert bool(failed) == bool(done.code), done.text
        return Done(int(failed[1]) if failed else 0, done.text, "")
