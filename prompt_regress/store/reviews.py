"""People's verdicts on single replies."""

from prompt_regress.domain import Review, natural_order
from prompt_regress.errors import UserError
from prompt_regress.store import Store, jsonl
from prompt_regress.store.keys import ReviewKey


def reviews_file(store: Store) -> str:
    return f"{store.folder}/reviews.jsonl"


def load_reviews(store: Store) -> dict[ReviewKey, Review]:
    reviews, file = {}, reviews_file(store)
    for number, row in jsonl.rows(store.tree, file) if store.tree.is_file(file) else ():
        if row and "format" in row:
            continue
        if not row or not jsonl.has(row, case=str, reply=str, reason=str) or row.get("verdict") not in ("pass", "fail"):
            hint = "After a merge conflict, keep the lines of both sides and delete the markers."
            raise UserError("this review is damaged", hint, file=file, line=number)
        reviews[row["case"], row["reply"]] = Review(row["verdict"], row["reason"])
    return reviews


def save_review(store: Store, key: ReviewKey, review: Review | None) -> None:
    """Save or remove one review. The file is read again first, since reviewing can take a while."""
    reviews = {**load_reviews(store), key: review}
    rows = (
        {"case": key[0], "reply": key[1], "verdict": kept.verdict, "reason": kept.reason}
        for key in sorted(reviews, key=lambda key: (natural_order(key[0]), key[1]))
        if (kept := reviews[key])
    )
    jsonl.save(store.tree, reviews_file(store), rows)
