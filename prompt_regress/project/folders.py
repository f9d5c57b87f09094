"""Which files of `golden/` and `prompts/` are meant to be read."""

from collections.abc import Collection
from pathlib import PurePosixPath

from prompt_regress.files.tree import Tree

_SYSTEM_FILES = ("thumbs.db", "desktop.ini")
_DATA = (".yaml", ".yml", ".json", ".jsonl", ".csv", ".tsv", ".xlsx")  # readme.jsonl holds cases about README files
ATTACHABLE = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf", ".mp4", ".mov", ".webm")


def is_ignored(path: str) -> bool:
    """Tell whether this is a README, a hidden file, or something that an editor or file manager left behind."""
    name = PurePosixPath(path).name.lower()
    is_readme = name.partition(".")[0] == "readme" and not name.endswith(_DATA)
    is_editors = name.startswith("~$") or name.endswith("~") or (name.startswith("#") and name.endswith("#"))
    return is_readme or is_editors or name.startswith(".") or name in _SYSTEM_FILES


def suffix(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def readable_files(tree: Tree, folder: str, suffixes: Collection[str], warnings: list[str]) -> list[str]:
    files = [path for path in tree.files(folder) if not is_ignored(path)]
    warnings += [
        f"{path} was not read: files in {folder}/ end in {', '.join(suffixes)}"
        for path in files
        if suffix(path) not in suffixes and not (folder.startswith("golden") and suffix(path) in ATTACHABLE)
    ]
    return [path for path in files if suffix(path) in suffixes]
