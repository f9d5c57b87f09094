"""People's verdicts on single replies."""

from prompt_regress.errors import UserError
from prompt_regress.files import stored
from prompt_regress.files.tree import Tree
from prompt_regress.model import Case, Reply, Review, digest, natural_order

FILE = f"{stored.FOLDER}/reviews.jsonl"

Key = tuple[str, str]  # a case's id, and the name of its reply


def review_key(case: Case, replies: tuple[Reply, ...]) -> Key:
    """Another reply, or the same one to another input, has another key."""
    return case.id, digest([case.input_digest, [[reply.text, reply.flaw] for reply in replies]], 12)


def load_reviews(tree: Tree) -> dict[Key, Review]:
    reviews = {}
    for number, row in stored.lines(tree, FILE) if tree.is_file(FILE) else ():
        if row and "format" in row:
            continue
        if (
            not row
            or not stored.has(row, case=str, reply=str, reason=str)
            or row.get("verdict") not in ("pass", "fail")
        ):
            hint = "After a merge conflict, keep the lines of both sides and delete the markers."
            raise UserError("this review is damaged", hint, file=FILE, line=number)
        reviews[row["case"], row["reply"]] = Review(row["verdict"], row["reason"])
    return reviews


def save_review(tree: Tree, key: Key, review: Review | None) -> None:
    """Reads the file afresh, since a walk through the replies can take a while."""
    reviews = {**load_reviews(tree), key: review}
    rows = (
        {"case": key[0], "reply": key[1], "verdict": kept.verdict, "reason": kept.reason}
        for key in sorted(reviews, key=lambda key: (natural_order(key[0]), key[1]))
        if (kept := reviews[key])
    )
    stored.write_atomically(tree.root / FILE, [stored.header(), *map(stored.line, rows)])
