"""Users' text, made safe for HTML and SVG."""

import re
from collections.abc import Iterable
from html import escape

from prompt_regress.reports.terminal import visible


def text(value: str) -> str:
    return escape(visible(value.replace("\t", "    ")))


def breakable(name: str) -> str:
    """Escape a name, and let it wrap after its separators."""
    return "<wbr>".join(map(text, re.split(r"(?<=[_/@:.])", name)))


def bullets(items: Iterable[str], style: str = "notes") -> str:
    markup = "".join(f"<li>{item}</li>" for item in items)
    return f'<ul class="{style}">{markup}</ul>' if markup else ""


def case_choice(id: str) -> str:
    return f'data-case="{escape(id)}"'


def choice(side: str, category: str | None = None) -> str:
    """Return the attributes of something that, when it is clicked, lists that side's cases."""
    return f'data-side="{escape(side)}"' + ("" if category is None else f' data-category="{escape(category)}"')
