"""Users' text, made safe for HTML and SVG."""

import re
from html import escape

from prompt_regress.reports.terminal import visible


def text(value: str) -> str:
    return escape(visible(value.replace("\t", "    ")))


def breakable(name: str) -> str:
    """Escape a name, and let it wrap after its separators."""
    return "<wbr>".join(map(text, re.split(r"(?<=[_/@:.])", name)))


def choice(side: str, category: str | None = None) -> str:
    """Return the attributes of something that, when it is clicked, lists that side's cases."""
    return f'data-side="{escape(side)}"' + ("" if category is None else f' data-category="{escape(category)}"')
