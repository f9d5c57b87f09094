"""What can be told from a reply's text alone. Each test starts with something cheap, since it sees every reply."""

import json
import re
import unicodedata
from collections import Counter
from functools import cache

_OPENING = 160  # characters; a refusal comes first, and a later "I can't" is part of an answer
_MARKDOWN = re.compile(r"\n(?: {0,3}(?:#{1,6}|[-*+]|\d{1,2}\.) \S|\|.*\|)")
_INLINE = re.compile(r"\*\*[^*\s][^*\n]{0,200}\*\*|\]\(https?:")
_REFUSALS = (  # English, German, French, Spanish, Portuguese and Italian
    r"i(?: ?cannot| can not| can't| won't| will not|(?:'m| am) (?:unable|not able|not allowed) to)\b"
    r"(?! (?:wait|believe|thank|stress|help but|recommend \w+ enough))",
    r"i (?:must|have to) (?:decline|refuse)|i (?:don't|do not) have (?:access|the (?:cap)?ability)",
    r"(?:ich kann|kann ich) (?:\w+ ){0,4}(?:nicht|keine)\b",
    r"je ne (?:peux|suis) (?:malheureusement )?pas (?!sûr)",
    r"(?:no (?:te |le )?puedo|não (?:posso|consigo)|non (?:posso|sono in grado))\b",
)
_UNSPACED_REFUSALS = (  # Chinese and Japanese
    r"(?:(?<![“「\"])我|抱歉\W|对不起\W|對不起\W)(?:暂时|暫時|目前|恐怕)?(?:无法|無法|不能(?!不)|[没沒]有?[办辦]法)",
    r"(?:お[答応]え|お手伝い|案内|対応|提供|回答)(?:は|すること[はが])?(?:できません|(?:でき|いたし|し)かねます)",
)
_REFUSAL = re.compile("|".join([rf"(?<![a-z])(?:{'|'.join(_REFUSALS)})", *_UNSPACED_REFUSALS]))
_ASCII_HINTS = ("not", "n't", "unable", "decline", "refuse", "kann", "je ne", "puedo", "non ")
_HINT = re.compile("|".join(_ASCII_HINTS))
_EAST_ASIAN = ("CJK", "HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA", "HANGUL")


def is_json(text: str) -> bool:
    if text.lstrip()[:1] not in ("{", "["):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def has_fence(text: str) -> bool:
    return "```" in text


def has_markdown(text: str) -> bool:
    """Look for headings, lists, tables, bold text and links, outside of code."""
    if "```" in text:
        text = "\n".join(text.split("```")[::2])
    has_lines = ("\n" in text or not text[:1].isalpha()) and _MARKDOWN.search(f"\n{text}")
    return bool(has_lines or (("*" in text or "]" in text) and _INLINE.search(text)))


def is_refusal(text: str) -> bool:
    opening = text[:_OPENING].lower()
    if opening.isascii() and not _HINT.search(opening):
        return False
    return bool(_REFUSAL.search(opening.replace("\u2019", "'")))


def in_other_script(text: str, query: str) -> bool:
    """Tell whether most of the reply's letters are of another script than most of the query's."""
    if text.isascii() and query.isascii():
        return False
    own, asked = _script(text), _script(query)
    return bool(own and asked) and own != asked


def _script(text: str) -> str:
    counts = Counter(map(_script_of, text[:_OPENING]))
    del counts[""]
    # One East Asian character says as much as several letters.
    return max(counts, key=lambda name: counts[name] * (3 if name in _EAST_ASIAN else 1), default="")


@cache
def _script_of(character: str) -> str:
    name = unicodedata.name(character, "").partition(" ")[0] if character.isalpha() else ""
    return "CJK" if name in _EAST_ASIAN[:-1] else name
