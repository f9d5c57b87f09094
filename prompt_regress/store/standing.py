"""The one stored file that is meant for reviewers, and the attributes that mark the others as generated."""

from collections.abc import Mapping

from prompt_regress.files.writing import write_atomically
from prompt_regress.store import FOLDER, Store
from prompt_regress.store.accepted import AcceptedCase

_HEADING = b"# The state of each case on the version in use. Written by prompt-regress, and never read by it.\n"
_ATTRIBUTES = b"""* linguist-generated gitlab-generated
standing.txt -linguist-generated -gitlab-generated
reviews.jsonl -linguist-generated -gitlab-generated merge=union
"""


def save_standing(store: Store, cases: Mapping[str, AcceptedCase]) -> None:
    """Write only each case's state and id, so that a diff shows the changes of state and no others."""
    rows = (f"{case.state or '':<6}  {id if id.isprintable() else ascii(id)}\n".encode() for id, case in cases.items())
    write_atomically(store.tree.root / store.folder / "standing.txt", [_HEADING, *rows])
    attributes = store.tree.root / FOLDER / ".gitattributes"
    if not attributes.exists():
        write_atomically(attributes, [_ATTRIBUTES])
