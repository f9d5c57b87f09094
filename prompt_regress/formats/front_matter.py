"""The block of settings between two `---` lines at the top of a text."""

import re

_FRONT_MATTER = re.compile(r"---[ \t]*\n(?=[^\s#][^\n]*?:|#[^\n]*\n[\w-]+:)(?:[^\n]*\n)*?---[ \t]*(?:\n+|\Z)")
_OF_A_REQUEST = ("tools", "allowed-tools", "model", "config", "params", "temperature", "top_p", "max_tokens")


def without_front_matter(text: str) -> str:
    """Strip the front matter. A text that only starts with a horizontal rule has none."""
    block = _FRONT_MATTER.match(text)
    return text[block.end() :] if block else text


def settings_for_a_model(path: str, text: str) -> dict[str, str]:
    """Return the text of each setting that a model or a request would get. Those of a .prompty are really sent."""
    block = _FRONT_MATTER.match(text)
    if not block or path.lower().endswith(".prompty"):
        return {}
    is_offered = re.search(r"(?i)(^|/)(skill\.md$|agents/)", path)  # A model chooses these by their descriptions.
    wanted = (*_OF_A_REQUEST, *(("name", "description", "when_to_use") if is_offered else ()))
    settings = re.findall(r"(?m)^([\w-]+):[ \t]*(?:[|>][+-]?)?(.*(?:\n(?:[ \t].*|- .*|(?=\n)))*)", block[0])
    return {key: re.sub(r"(?m)^\s*#.*", "", value).strip() for key, value in settings if key in wanted}
