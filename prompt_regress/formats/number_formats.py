"""A number as a spreadsheet shows it under a format code such as `#,##0.00`, with English separators."""

import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache

from prompt_regress.formats.tables import FormattedNumber, unclear

_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\[\]]*\]|general|e[+-]|.', re.IGNORECASE | re.DOTALL)
_DIGITS = ("0", "#", "?")
_PLAIN_DATES = {
    "yyyy-mm-dd": "{0:%Y-%m-%d}",
    "yyyy-mm-dd hh:mm": "{0:%Y-%m-%d %H:%M}",
    "yyyy-mm-dd h:mm:ss": "{0:%Y-%m-%d} {0.hour}:{0:%M:%S}",
    "yyyy-mm-dd hh:mm:ss": "{0:%Y-%m-%d %H:%M:%S}",
    "h:mm": "{0.hour}:{0:%M}",
    "hh:mm": "{0:%H:%M}",
    "h:mm:ss": "{0.hour}:{0:%M:%S}",
    "hh:mm:ss": "{0:%H:%M:%S}",
}
_HARMLESS_BRACKET = r"\[(?:\$.*|black|blue|cyan|green|magenta|red|white|yellow|color ?[0-9]+)\]"
_MAX_CODE = 255  # as in Excel
_EXACT = Context(prec=1000, rounding=ROUND_HALF_UP)


def shown(value: str, code: str, epoch: datetime) -> str:
    """Format a number. The cell is `Unclear` if the format is not understood, or depends on the computer."""
    if value.isdecimal() and code.lower() in ("", "general"):
        return value
    number = Decimal(f"{float(value):.15g}")  # 15 digits are what a spreadsheet keeps
    if not number.is_finite():
        raise ValueError(value)
    sections = _sections(code[:_MAX_CODE] or "General")
    position = 1 if number < 0 and len(sections) > 1 else 2 if number == 0 and len(sections) > 2 else 0
    tokens = sections[position]
    if any(re.fullmatch(r"[dmyhs]|\[[hms]+\]", token, re.IGNORECASE) for token in tokens):
        return _date(epoch + timedelta(seconds=round(number * 86400)), tokens)
    brackets = (token for section in sections for token in section if token[0] == "[")
    is_known = all(re.fullmatch(_HARMLESS_BRACKET, token, re.IGNORECASE) for token in brackets)
    if not is_known or len(code) > _MAX_CODE or (text := _filled(abs(number), tokens)) is None:
        return unclear(_general(number), f"a number in a format that is not read, {code[:60]}")
    sign = "-" if number < 0 and position == 0 and re.search("[1-9]", text) else ""
    figure = FormattedNumber((sign + text).strip())
    figure.number = _general(number)
    return figure


@lru_cache(maxsize=256)
def _sections(code: str) -> list[list[str]]:
    """Split a format into the tokens for positive numbers, negative ones and zero."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return [sections[0], *(section for section in sections[1:] if "@" not in section)]


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency and a language
        return token[2:-1].partition("-")[0]
    if len(token) == 1:
        return token
    return {'"': token[1:-1], "\\": token[1], "_": " "}.get(token[0], "")


def _date(moment: datetime, tokens: list[str]) -> str:
    pattern = "".join(map(_literal, tokens)).lower().strip()
    is_special = any(re.match(r"\[(?!\$-(?!f|x)\w{1,5}\])", token, re.IGNORECASE) for token in tokens)
    if pattern in _PLAIN_DATES and not is_special:
        return _PLAIN_DATES[pattern].format(moment)
    why = "a date or time, whose spelling depends on the computer"
    return unclear(f"{moment}".removesuffix(" 00:00:00"), why, is_date=True)


def _general(number: Decimal) -> str:
    if number and not -10 < number.adjusted() < 16:
        return f"{float(number):.15G}"
    return f"{number.normalize():f}" if number else "0"


def _filled(number: Decimal, tokens: list[str]) -> str | None:
    """Put the number into the format. Return None for a fraction, and for what no spreadsheet writes."""
    if any(token.lower() in ("general", "@") for token in tokens):
        return "".join(_general(number) if token.lower() in ("general", "@") else _literal(token) for token in tokens)
    if "/" in tokens or tokens.count(".") > 1 or tokens.count("%") > 1:
        return None
    if not any(token in _DIGITS for token in tokens):
        return "".join(map(_literal, tokens))
    if (mark := next((n for n, token in enumerate(tokens) if token.lower() in ("e+", "e-")), None)) is not None:
        return _scientific(number, "".join(tokens[:mark]), tokens[mark], "".join(tokens[mark + 1 :]))
    last = max(n for n, token in enumerate(tokens) if token in _DIGITS)
    first = min(n for n, token in enumerate(tokens) if token in _DIGITS)
    thousands = next(n for n, token in enumerate([*tokens[last + 1 :], ""]) if token != ",")  # each divides by 1000
    is_grouped = "," in tokens[first:last]
    tokens = [token for n, token in enumerate(tokens) if token != "," or not first < n <= last + thousands]
    point = tokens.index(".") if "." in tokens else len(tokens)
    before, after = tokens[:point], tokens[point + 1 :]
    number = number.scaleb(2 * ("%" in tokens) - 3 * thousands)
    whole, _, decimals = f"{_rounded(number, sum(token in _DIGITS for token in after)):f}".partition(".")
    decimals = decimals.rstrip("0")
    has_point = bool(decimals) or "0" in after or "?" in after
    return _whole(whole.lstrip("0"), before, is_grouped) + "." * has_point + _decimals(decimals, after)


def _rounded(number: Decimal, places: int) -> Decimal:
    return number.quantize(Decimal(1).scaleb(-places), context=_EXACT)


def _whole(digits: str, tokens: list[str], is_grouped: bool) -> str:
    """Fill the places with digits from the right. The first place takes all that are left."""
    places = [n for n, token in enumerate(tokens) if token in _DIGITS]
    if not places:
        return "".join(map(_literal, tokens)) + digits
    digits = digits.zfill(sum(n >= tokens.index("0") for n in places) if "0" in tokens else 0)
    pieces = [digit + "," * (is_grouped and n > 0 and n % 3 == 0) for n, digit in enumerate(reversed(digits))]
    texts = {n: " " * (tokens[n] == "?") for n in places} | dict(zip(reversed(places), pieces, strict=False))
    texts[places[0]] = "".join(reversed(pieces[len(places) :])) + texts[places[0]]
    return "".join(texts[n] if n in texts else _literal(token) for n, token in enumerate(tokens))


def _decimals(digits: str, tokens: list[str]) -> str:
    rest, blanks = iter(digits), {"0": "0", "?": " ", "#": ""}
    return "".join(next(rest, blanks[token]) if token in _DIGITS else _literal(token) for token in tokens)


def _scientific(number: Decimal, mantissa: str, mark: str, exponent: str) -> str | None:
    if not re.fullmatch(r"0(\.0+)?", mantissa) or not re.fullmatch("0+", exponent):
        return None
    places = len(mantissa[2:])
    power = Context(prec=places + 1, rounding=ROUND_HALF_UP).plus(number).adjusted() if number else 0
    sign = "-" if power < 0 else "+" * (mark[1] == "+")
    return f"{_rounded(number.scaleb(-power), places):f}{mark[0]}{sign}{abs(power):0{len(exponent)}}"
