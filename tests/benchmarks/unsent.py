"""List the commits of real applications in which the rule for unsent edits takes edited text for a prompt.

    python -m tests.benchmarks.unsent GIT_DIRECTORY... [--commits 300] [--others]

Nothing is run, so no text counts as sent: this is what the rule knows from names and wording alone.
`--others` lists the edited prose that it does not take for a prompt, to look for misses in.
"""

import argparse
import subprocess

from prompt_regress.formats.passages import is_readable, passages
from prompt_regress.gate.unsent import edits


def git(directory, *arguments):
    done = subprocess.run(["git", "--git-dir", directory, *arguments], capture_output=True, check=False)
    return done.stdout.decode(errors="replace")


def edits_in(directory, commit):
    old, new = [], []
    for row in git(directory, "diff-tree", "-r", "--no-commit-id", "--no-renames", commit).splitlines():
        about, path = row.split("\t")
        if is_readable(path):
            for side, blob in zip((old, new), about.split()[2:4], strict=True):
                side += passages(path, git(directory, "cat-file", "blob", blob)) if blob.strip("0") else []
    return edits(old, new)


def is_listed(edit, wants_others):
    if wants_others:
        return edit.passage.kind in ("text", "unsure") and len(edit.line.text.split()) >= 6
    return edit.passage.kind == "prompt"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directories", nargs="+")
    parser.add_argument("--commits", type=int, default=300)
    parser.add_argument("--others", action="store_true")
    arguments = parser.parse_args()
    for directory in arguments.directories:
        commits = git(directory, "rev-list", "--no-merges", f"-{arguments.commits}", "HEAD").split()
        count = 0
        for commit in commits:
            listed = [edit for edit in edits_in(directory, commit) if is_listed(edit, arguments.others)]
            count += bool(listed)
            for pointer, edit in {edit.passage.pointer: edit for edit in reversed(listed)}.items():
                print(commit[:7], pointer, "+" if edit.is_added else "-", edit.line.shown[:70])
        print(f"{directory}: {count} of {len(commits)} commits\n")


if __name__ == "__main__":
    main()
