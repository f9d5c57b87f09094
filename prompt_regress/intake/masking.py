"""Replace e-mail addresses, phone and card numbers and keys by stand-ins of the same kind."""

import base64
import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from prompt_regress.formats.values import map_scalars, with_texts
from prompt_regress.intake.messages import unpacked
from prompt_regress.net.client import well_formed

# Each character becomes one other, so a match has the same place in the text as it was written.
_AS_ASCII = str.maketrans(
    {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F) if chr(code).isalnum() or chr(code) in "@._+-()"}
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-")
    | dict.fromkeys("\xa0\u2007\u2009\u202f\u3000", " ")
)
# No \b: it sees no boundary beside Chinese, nor after the \n of JSON inside a text.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[^-]*(?:-----END [A-Z ]{0,30}PRIVATE KEY-----)?"
    rf"|{_START}(?:[sr]k[-_]|gh[opsur]_|github_pat_|glpat-|xox[abprs]-|hf_|gsk_|AKIA|ASIA|AIza|eyJ)[\w.-]{{15,}}\w",
    re.ASCII,
)
_NAMED_KEY = re.compile(
    r"""(?:bearer |(?:api[ _-]?key|secret|token|password)\\?["']?(?: is |\s?[:=\uff1a]\s?)\\?["']?)"""
    r"((?=[\w.+/=!@#$%^&*~-]{0,200}[0-9])[\w.+/=!@#$%^&*~-]{6,}[\w=!])",
    re.ASCII | re.IGNORECASE,
)
_BASIC = re.compile(r"(?i:basic) +([A-Za-z0-9+/]{4,}={0,2})")
_PASSWORD_OR_EMAIL = re.compile(  # a URL's password and host look like an address
    r"""://[^\s/:@"]{0,200}:(?P<password>[^\s/"]{1,200})@"""
    rf"|{_START}(?<!\\)[A-Za-z0-9À-ɏ][A-Za-z0-9À-ɏ._%+-]{{0,63}}@(?:[A-Za-z0-9À-ɏ-]{{1,63}}\.){{1,8}}[A-Za-z]{{2,24}}"
)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_NUMBER = re.compile(rf"{_START}(?<![0-9][.:])\+?\(?\d(?:[ .()/-]{{0,2}}\d){{6,40}}(?![0-9A-Za-z:])")
_NO_PHONE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?(?!\d)|\d\d?[-/.]\d\d?[-/.]\d{4}(?!\d)|\d+\.\d+$|\d{1,3}(\.\d{1,3}){3}$"  # dates, IPs
    r"|[1-9]\d\d( \d{3}){3}$|[1-9]\d( \d\d){4,}$"  # rows of small numbers
)
_CARD = re.compile(r"[2-6]\d{3}(?:[ .-]{0,2}\d){9,15}")  # a time in milliseconds starts with 1
_CARD_INSIDE = re.compile(r"[2-6]\d{3}([ -]?)\d{4}\1\d{4}\1\d{4}")
_JSON_SCALAR = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*')
_AFTER_A_KEY = re.compile(r'": ?\d+\s*[,}]')


class Masking(NamedTuple):
    """What a project keeps private, besides the usual kinds."""

    secrets_in: Callable[[str], Sequence[str]] = lambda _: ()
    patterns: Sequence[re.Pattern[str]] = ()


class _Private(NamedTuple):
    start: int
    end: int
    kind: str
    identity: str  # the same for each spelling of one value


class Masker:
    """A masker for one case, in which the same value gets the same stand-in wherever it stands."""

    def __init__(self, masking: Masking) -> None:
        self.known: dict[str, dict[str, int]] = {}  # by kind, each value's number
        self.named_keys: set[str] = set()
        self.masking = masking

    def value(self, value: Any) -> Any:
        with_texts(value, self._note_named_keys)  # such a key is known by its name only, which may come later
        self._note_named_keys(json.dumps(value, ensure_ascii=False))  # the name may be a mapping's key
        return with_texts(map_scalars(value, self._as_text_if_private), self.text)

    def text(self, text: str) -> str:
        if isinstance(unpacked(text), dict | list):
            return _JSON_SCALAR.sub(self._json_scalar, text)
        return self._replaced(text, self._private(text))

    def _json_scalar(self, found: re.Match[str]) -> str:
        """Mask a text or a number so that the JSON around it stays JSON."""
        text = json.loads(found[0]) if found[0].startswith('"') else found[0]
        masked = self.text(text)
        return found[0] if masked == text else well_formed(json.dumps(masked, ensure_ascii=False))

    def _replaced(self, text: str, found: Iterator[_Private]) -> str:
        pieces, done = [], 0
        for one in sorted(found, key=lambda one: (one.start, -one.end)):
            if one.start >= done:  # what overlaps shares one stand-in
                is_bare = any(_AFTER_A_KEY.match(text, at) for at in (one.start - 3, one.start - 2) if at >= 0)
                stand_in = self._stand_in(one)
                pieces += [text[done : one.start], f'"{stand_in}"' if is_bare else stand_in]
            done = max(done, one.end)
        return "".join(pieces) + text[done:]

    def _private(self, text: str) -> Iterator[_Private]:
        for secret in (*self.named_keys, *self.masking.secrets_in(text)):
            if secret in text:
                yield from (_Private(*found.span(), "key", secret) for found in re.finditer(re.escape(secret), text))
        for pattern in self.masking.patterns:
            yield from (_Private(*found.span(), "own", found[0]) for found in pattern.finditer(text) if found[0])
        text = text.translate(_AS_ASCII)
        yield from (_Private(*found.span(), "key", found[0]) for found in _KEY.finditer(text))
        yield from (_Private(*found.span(1), "key", found[1]) for found in _BASIC.finditer(text) if _is_login(found[1]))
        for found in _PASSWORD_OR_EMAIL.finditer(text):
            if found["password"]:
                yield _Private(*found.span("password"), "key", found["password"])
            else:
                yield _Private(*found.span(), "email", found[0].lower())
        for found in _NUMBER.finditer(_UUID.sub(lambda uuid: "_" * len(uuid[0]), text)):
            yield from _cards_and_phones(found[0], found.start())

    def _as_text_if_private(self, value: Any) -> Any:
        """Turn an integer that is a card or phone number into text, so that it gets masked."""
        return str(value) if type(value) is int and any(self._private(str(value))) else value

    def _note_named_keys(self, text: str) -> str:
        self.named_keys.update(_NAMED_KEY.findall(text))
        return text

    def _stand_in(self, private: _Private) -> str:
        numbers = self.known.setdefault(private.kind, {})
        number = numbers.setdefault(private.identity, len(numbers) + 1)
        return {
            "key": f"KEY_{number}",
            "own": f"MASKED_{number}",
            "email": f"user{number}@example.com",
            "card": f"4000 0000 0000 {number:04}",
            "phone": f"555-{100 + number:04}",
        }[private.kind]


def cleaned(value: Any, masking: Masking | None) -> Any:
    """Mask a value if asked to, and mend halves of surrogate pairs, which JSON can carry and no file takes."""
    value = with_texts(value, well_formed)
    return Masker(masking).value(value) if masking else value


def _cards_and_phones(written: str, start: int) -> Iterator[_Private]:
    digits, end = _digits(written), start + len(written)
    if re.fullmatch(r"\d+\.\d+", written):
        return
    if _CARD.fullmatch(written.lstrip("(")) and _passes_luhn(digits):
        yield _Private(start + written.startswith("("), end, "card", digits)
    elif len(digits) > 15:  # a card and its date, or several numbers in a row
        cards = [card for card in _CARD_INSIDE.finditer(written) if _passes_luhn(_digits(card[0]))]
        for part in cards or re.finditer(r"\S+", written):
            if part[0] != written:
                yield from _cards_and_phones(part[0], start + part.start())
    else:
        is_phone = written[0] == "+" or 10 <= len(digits) <= (11 if written.isdecimal() else 13)
        if (is_phone or re.fullmatch(r"\d{3}-\d{4}", written)) and not _NO_PHONE.match(written):
            yield _Private(start, end, "phone", digits[-9:])  # with and without the country's code


def _is_login(encoded: str) -> bool:
    """Tell a Basic authorization from the word after "basic"."""
    try:
        login = base64.b64decode(f"{encoded}==").decode()
    except ValueError:
        return False
    return ":" in login and login.isprintable()


def _digits(text: str) -> str:
    return "".join(str(int(digit)) for digit in text if digit.isdecimal())


def _passes_luhn(digits: str) -> bool:
    return sum(sum(divmod(int(digit) * (1 + n % 2), 10)) for n, digit in enumerate(reversed(digits))) % 10 == 0
