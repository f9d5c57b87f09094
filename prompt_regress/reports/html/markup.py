"""Users' text, made safe for HTML and SVG."""

from html import escape

from prompt_regress.reports.terminal import visible


def text(value: str) -> str:
    return escape(visible(value.replace("\t", "    ")))
