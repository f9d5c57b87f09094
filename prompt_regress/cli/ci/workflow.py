"""Fill in the hosts' templates."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from textwrap import indent
from typing import NamedTuple

_TEMPLATES = Path(__file__).parent / "templates"
_SHARED_SCRIPTS = ("check_tool", "settle_base", "install_app", "api_client")
_APP_STEP = re.compile(r"^( +)- .*\n(?:\1  .*\n)*?\1 +@INSTALL_APP@\n(?:\1  .*\n)*\n?", re.MULTILINE)


class Workflow(NamedTuple):
    host: str
    folder: str  # the project's, from the top of the repository
    branch: str
    tool: str  # what pip installs
    secrets: Sequence[str]
    has_app: bool

    @property
    def name(self) -> str:
        """Return the name of the job, which also keeps the caches and comments of several projects apart."""
        spelled = self.folder.encode("ascii", "backslashreplace").decode().lower()
        return "-".join(["prompt-regress", *re.findall("[a-z0-9_]+", spelled)])

    @property
    def file(self) -> str:
        return f".github/workflows/{self.name}.yml" if self.host == "github" else f".gitlab/{self.name}.yml"

    def text(self) -> str:
        return self._filled(f"{self.host}.yml")

    def gitlab_job(self) -> str:
        """Return the lines that belong in .gitlab-ci.yml."""
        return self._filled("gitlab_job.yml")

    def _filled(self, template: str) -> str:
        text = _read(template) if self.has_app else _APP_STEP.sub("", _read(template))
        blocks = {name.upper(): _read(f"{name}.txt") for name in _SHARED_SCRIPTS}
        blocks["SECRETS"] = "".join(f"{name}: ${{{{ secrets.{name} }}}}\n" for name in self.secrets)
        text = re.sub(r"(?m)^( +)@([A-Z_]+)@\n", lambda found: indent(blocks[found[2]], found[1]), text)
        words = {
            "NAME": self.name,
            "FILE": self.file,
            "FOLDER": _quoted(self.folder or "."),
            "BRANCH": _quoted(re.sub(r"[+!]", r"\\\g<0>", self.branch)),  # GitHub reads it as a pattern
            "TOOL": _quoted(self.tool),
        }
        return re.sub(r"@([A-Z_]+)@", lambda found: words[found[1]], text)


def _read(template: str) -> str:
    return (_TEMPLATES / template).read_text(encoding="utf-8")


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
