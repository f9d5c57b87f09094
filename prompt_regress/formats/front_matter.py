"""The block of settings between two `---` lines at the top of a text."""

import re

_FRONT_MATTER = re.compile(r"---[ \t]*\n(?=[^\s#][^\n]*?:|#[^\n]*\n[\w-]+:)(?:[^\n]*\n)*?---[ \t]*(?:\n+|\Z)")


def without_front_matter(text: str) -> str:
    """Strip the front matter. A text that only starts with a horizontal rule has none."""
    block = _FRONT_MATTER.match(text)
    return text[block.end() :] if block else text
