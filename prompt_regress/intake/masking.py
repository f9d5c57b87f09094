"""Replace e-mail addresses, phone and card numbers and keys by stand-ins of the same kind."""

import re
from typing import Any

from prompt_regress.formats.values import map_scalars, with_texts
from prompt_regress.net.client import well_formed

# No \b: it sees no boundary beside Chinese, nor after the \n of JSON inside a text.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[^-]*(?:-----END [A-Z ]{0,30}PRIVATE KEY-----)?"
    rf"|{_START}(?:[sr]k[-_]|gh[opsur]_|github_pat_|glpat-|xox[abprs]-|hf_|gsk_|AKIA|ASIA|AIza|eyJ)[\w.-]{{15,}}\w",
    re.ASCII,
)
_NAMED_KEY = re.compile(
    r"""(?:bearer |(?:api[ _-]?key|secret|token|password)\\?["']?(?: is |\s?[:=]\s?)\\?["']?)"""
    r"((?=[\w.+/=!@#$%^&*~-]{0,200}[0-9])[\w.+/=!@#$%^&*~-]{6,}[\w=!])",
    re.ASCII | re.IGNORECASE,
)
_EMAIL = re.compile(
    rf"{_START}(?<!\\)[A-Za-z0-9À-ɏ][A-Za-z0-9À-ɏ._%+-]{{0,63}}@(?:[A-Za-z0-9À-ɏ-]{{1,63}}\.){{1,8}}[A-Za-z]{{2,24}}"
)
_NUMBER = re.compile(rf"{_START}(?<![0-9][.:])\+?\(?\d(?:[ \xa0.()/-]{{0,2}}\d){{6,40}}(?![0-9A-Za-z:])")
_NO_PHONE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?(?!\d)|\d\d?[-/.]\d\d?[-/.]\d{4}(?!\d)|\d+\.\d+$|\d{1,3}(\.\d{1,3}){3}$"
)
_CARD_INSIDE = re.compile(r"\d{4}([ -]?)\d{4}\1\d{4}\1\d{4}")


class Masker:
    """A masker for one case, in which the same value gets the same stand-in wherever it stands."""

    def __init__(self) -> None:
        self.known: dict[str, dict[str, int]] = {}  # by kind, each value's number
        self.secrets: dict[str, str] = {}

    def value(self, value: Any) -> Any:
        with_texts(value, self._note_named_keys)  # such a key is known by its name only, which may come later
        return with_texts(map_scalars(value, self._as_text_if_private), self.text)

    def text(self, text: str) -> str:
        for secret, stand_in in self.secrets.items():
            text = text.replace(secret, stand_in)
        text = _KEY.sub(lambda found: self._key(found[0]), text)
        text = _EMAIL.sub(lambda found: f"user{self._number('email', found[0].lower())}@example.com", text)
        return _NUMBER.sub(lambda found: self._card_or_phone(found[0]), text)

    def _as_text_if_private(self, value: Any) -> Any:
        """Turn an integer that is a card or phone number into text, so that it gets masked."""
        return str(value) if type(value) is int and self.text(str(value)) != str(value) else value

    def _note_named_keys(self, text: str) -> str:
        self.secrets |= {secret: self._key(secret) for secret in _NAMED_KEY.findall(text)}
        return text

    def _key(self, key: str) -> str:
        return f"KEY_{self._number('key', key)}"

    def _card_or_phone(self, written: str) -> str:
        digits = _digits(written)
        if 13 <= len(digits) <= 19 and written[0] != "+" and _passes_luhn(digits):
            return f"4000 0000 0000 {self._number('card', digits):04}"
        if len(digits) > 15:  # a card and its date, or several numbers in a row
            if (card := _CARD_INSIDE.search(written)) and _passes_luhn(_digits(card[0])):
                return written.replace(card[0], self._card_or_phone(card[0]))
            parts = re.split(r"( / | )", written)
            return "".join(map(self._card_or_phone, parts)) if parts[1:] else written
        is_grouped = not written.isdecimal()
        is_phone = written[0] == "+" or 10 <= len(digits) <= (13 if is_grouped else 11)
        is_phone = is_phone or bool(re.fullmatch(r"\d{3}-\d{4}", written))
        if not is_phone or _NO_PHONE.match(written):
            return written
        return f"555-{100 + self._number('phone', digits[-9:]):04}"  # with and without the country's code

    def _number(self, kind: str, value: str) -> int:
        numbers = self.known.setdefault(kind, {})
        return numbers.setdefault(value, len(numbers) + 1)


def cleaned(value: Any, is_masked: bool) -> Any:
    """Mask a value if asked to, and mend halves of surrogate pairs, which JSON can carry and no file takes."""
    value = with_texts(value, well_formed)
    return Masker().value(value) if is_masked else value


def _digits(text: str) -> str:
    return "".join(str(int(digit)) for digit in text if digit.isdecimal())


def _passes_luhn(digits: str) -> bool:
    return sum(sum(divmod(int(digit) * (1 + n % 2), 10)) for n, digit in enumerate(reversed(digits))) % 10 == 0
