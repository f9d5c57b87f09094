"""The images, PDFs and videos that a case attaches."""

import atexit
import hashlib
import posixpath
from functools import cache
from pathlib import Path
from typing import Any

from prompt_regress.checks.from_files import ProjectFiles
from prompt_regress.domain import App, Attachment, Case, Side, Target
from prompt_regress.errors import UserError
from prompt_regress.files.tree import DiskTree, Tree
from prompt_regress.formats.amounts import listed
from prompt_regress.formats.values import as_list, as_text
from prompt_regress.project.folders import ATTACHABLE, suffix

_MAX_BYTES = 20_000_000  # for a file
# A file's first bytes decide, since a provider refuses a JPEG that is called a PNG.
_MAGIC_BYTES = (
    (0, b"\x89PNG", "image/png"),
    (0, b"\xff\xd8\xff", "image/jpeg"),
    (0, b"GIF8", "image/gif"),
    (8, b"WEBP", "image/webp"),
    (0, b"%PDF-", "application/pdf"),
    (4, b"ftypqt", "video/quicktime"),
    *((4, b"ftyp" + brand, "video/mp4") for brand in (b"iso", b"mp4", b"avc1", b"M4V")),
    (0, b"\x1a\x45\xdf\xa3", "video/webm"),
)


def _names_in(value: Any) -> list[str]:
    """Return the file names in a value. A spreadsheet's cell has one on each line."""
    return [line.strip() for item in as_list(value) for line in as_text(item).split("\n") if line.strip()]


def read_attachments(value: Any, files: ProjectFiles) -> tuple[Attachment, ...]:
    paths = [posixpath.normpath(name.replace("\\", "/")) for name in _names_in(value)]
    for path in paths:
        if path not in files.attachments:
            files.attachments[path] = _read(path, files.tree)
    return tuple(files.attachments[path] for path in paths)


def _read(path: str, tree: Tree) -> Attachment:
    file = tree.root / path
    if not file.resolve().is_relative_to(tree.root.resolve()):  # a golden file must not send just any file away
        raise UserError(f"{path} is outside the project", "Copy it into the project.")
    if suffix(path) not in ATTACHABLE:
        raise UserError(f"{path} cannot be attached", f"Name a file that ends in {listed(ATTACHABLE)}.")
    if not tree.is_file(path):
        raise UserError(f"there is no file {path}", "Give its path from the project's folder.")
    if len(content := tree.read(path)) > _MAX_BYTES:
        raise UserError(f"{path} is larger than {_MAX_BYTES // 10**6} MB", "Make it smaller.")
    media_type = next((kind for at, sign, kind in _MAGIC_BYTES if content.startswith(sign, at)), None)
    if not media_type:
        hint = "Convert it. A file that is kept in Git LFS cannot be read from git."
        raise UserError(f"{path} is not a PNG, JPEG, GIF, WebP, PDF, MP4, MOV or WebM file", hint)
    digest = hashlib.sha256(content).hexdigest()
    if not isinstance(tree, DiskTree) and not (file.is_file() and file.read_bytes() == content):
        file = _scratch() / digest[:16] / file.name
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(content)
    return Attachment(path, media_type, digest, str(file))


@cache
def _scratch() -> Path:
    """Return a temporary folder for attachments that git has and the work tree has not."""
    import shutil
    import tempfile

    folder = tempfile.mkdtemp(prefix="prompt-regress-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def refuse_unsendable(cases: list[Case], sides: list[Side], judge: Target | None) -> None:
    """Raise if a target cannot take an attachment, since to leave it out would check something else."""
    targets = [side.target for side in sides if not isinstance(side.version.subject, App)]
    for case in cases:
        for target in [*targets, judge] if judge and case.needs_judge else targets:
            for one in case.attachments:
                if one.media_type.partition("/")[0] not in target.can.attachments:
                    message = f"the api {target.api} of {target.name} cannot take {one.path}"
                    raise UserError(message, "Use another target, or skip the case.").at(*case.place[:2])
