"""Recognise what this machine and this moment put into a request, so that its recording serves any other."""

import os
import platform
import re
import tempfile
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

PROJECT = "[project]"
MOMENT = "[now]"  # too common a text to be put back into a reply, such as a weekday
OF_THE_PRESENT = ("[date]", "[weekday, date]", "[time]")

_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_WEEKDAY = re.compile("|".join(name[:3] for name in _WEEKDAYS), re.IGNORECASE)
_ZONE = r"(?:Z\b| ?(?:UTC|GMT)?[+-]\d\d(?::?\d\d)?\b(?: \([\w ]+\))?| (?-i:(?![AP]M)[A-Z]{1,4}T|UTC)\b)"
_TIME = (
    rf"(?<![\d:])(?P<hour>\d\d?):(?P<minute>\d\d)(?P<second>:\d\d(?:[.,]\d+)?)?(?!\d)(?:\s?(?P<half>[AP])M\b)?{_ZONE}?"
)
_EPOCH = r"(?<![\d.])(?P<epoch>\d{10})(?:\d{3}|\.\d+)?(?!\d)"
_CUE = re.compile(r"\b(?:today|current|now|date|time|zone)[^.\n]{0,30}\Z", re.IGNORECASE)
_MOST_PLAIN_TEXTS = 200
_SLACK = 60  # seconds


class Found(NamedTuple):
    start: int
    end: int
    placeholder: str
    context: str = ""  # the text that would show it to be no accident, if a case or a source had it


class Machine:
    def __init__(self, project_folders: list[Path]) -> None:
        self.started = time.time()
        self.plain: set[str] = set()  # texts that hold nothing, such as a system text that every case sends
        # A file URL spells a space as %20.
        project_folders = [*project_folders, *(Path(quote(os.fsencode(path), safe="/\\:")) for path in project_folders)]
        temporary = {tempfile.gettempdir(), os.path.realpath(tempfile.gettempdir()), "/tmp"}
        folders = [
            (PROJECT, _folders(map(str, project_folders)) + r"(?:/|\\+)?"),
            ("[workspace]", _folders(temporary) + r"(?:/|\\+)prompt-regress-[\w-]+"),
            ("[temporary]", _folders(temporary) + r"(?:(?:/|\\+)tmp[a-z0-9_]{8}\b)?"),
            ("[home]", _folders([os.path.expanduser("~")])),
            ("[relay]", r"http://127\.0\.0\.1:\d+/[0-9a-f]{32}\b"),  # by which the app knows a service
            ("[kernel]", _kernel()),
            ("[user@host]", rf"[\w.-]{{1,64}}@{re.escape(platform.node())}(?![\w-]|\.\w)"),
        ]
        self.placeholders = [placeholder for placeholder, _ in folders]
        self.places = re.compile(rf"(?:(?<![\w.-])|(?<=\\[nt]))(?:{'|'.join(f'({one})' for _, one in folders)})")
        self.signs = [*temporary, *(Path(path).name for path in project_folders), Path.home().name, platform.release()]
        self.signs.append("//127.0.0.1:")
        self.signs += [f"@{platform.node()}", "\\"] if os.name == "nt" else [f"@{platform.node()}", platform.version()]

    def find(self, text: str) -> list[Found]:
        """Return the values in the text, in their order and without overlaps."""
        if text in self.plain:
            return []
        found = [*self._moments(text)]
        if any(sign in text for sign in self.signs):
            found += (
                Found(*match.span(), self.placeholders[(match.lastindex or 1) - 1])
                for match in self.places.finditer(text)
            )
        kept: list[Found] = []
        for one in sorted(found, key=lambda one: (one.start, -one.end)):
            if not kept or one.start >= kept[-1].end:
                kept.append(one)
        if not kept and len(self.plain) < _MOST_PLAIN_TEXTS:
            self.plain.add(text)
        return kept

    def _moments(self, text: str) -> Iterator[Found]:
        now = time.time()
        signs, whole, partial = _spellings(_days(self.started) | _days(now // 60 * 60))
        if not signs.search(text):
            return
        ends = set()
        for match in whole.finditer(text):
            ends.add(match.end())
            yield Found(*match.span(), "[weekday, date]" if _WEEKDAY.search(match[0]) else "[date]", match[0])
        for match in partial.finditer(text):
            if cue := _cue(text, match):
                yield Found(*match.span(), MOMENT, cue)
        for match in re.finditer(f"{_TIME}|{_EPOCH}", text, re.IGNORECASE):
            if match["epoch"]:
                if self.started - _SLACK <= int(match["epoch"]) <= now + _SLACK:
                    yield Found(*match.span(), "[time]", match[0])
            elif self._is_now(match, now):
                if match["second"]:
                    yield Found(*match.span(), "[time]", match[0])
                elif not ends.isdisjoint(range(match.start() - 5, match.start())):  # it follows today's date
                    yield Found(*match.span(), MOMENT, match[0])
                elif cue := _cue(text, match):
                    yield Found(*match.span(), MOMENT, cue)

    def _is_now(self, match: re.Match[str], now: float) -> bool:
        """Tell whether the time of day lies within this run, in the local time zone or in UTC."""
        period = 12 * 60 if match["half"] else 24 * 60
        minute, lasted = int(match["hour"]) * 60 + int(match["minute"]), (now - self.started + 2 * _SLACK) // 60 + 1
        starts = (datetime.fromtimestamp(self.started - _SLACK, zone) for zone in (None, UTC))
        return any((minute - start.hour * 60 - start.minute) % period <= lasted for start in starts)


def _cue(text: str, match: re.Match[str]) -> str:
    """Return the match with the words before it, if those announce the present, as "Today is" does."""
    cue = _CUE.search(text, max(match.start() - 40, 0), match.start())
    return text[cue.start() : match.end()] if cue else ""


@cache
def _days(at: float) -> frozenset[date]:
    return frozenset(datetime.fromtimestamp(at, zone).date() for zone in (None, UTC))


@cache
def _spellings(days: frozenset[date]) -> tuple[re.Pattern[str], ...]:
    """Return a quick test for any sign of the present, the spellings of a whole date, and those of its parts."""
    signs, whole, partial = [r"\d:\d\d|\d{10}"], [], []
    for today in sorted(days):
        weekday, month_name = _WEEKDAYS[today.weekday()], _MONTHS[today.month - 1]
        year, month, day = str(today.year), f"0?{today.month}", f"0?{today.day}"
        named_day, named_month = f"{weekday[:3]}(?:{weekday[3:]})?", rf"{month_name[:3]}(?:{month_name[3:]}|t?\.?)"
        nth, any_year = f"{day}(?:st|nd|rd|th)?", f"(?:{year}|{year[2:]})"
        spellings = (
            rf"{year}[-/.]{month}[-/.]{day}|{today:%Y%m%d}|{year}年{month}月{day}日",
            rf"(?:{month}[-/.]{day}|{day}[-/.] ?{month})[-/.] ?{any_year}",
            rf"{named_month} +{nth},? +(?:\d\d:\d\d:\d\d (?:\S+ )?)?{year}",
            rf"{nth}(?: of)?[ -]{named_month},?[ -]{year}",
        )
        whole.append(rf"(?:\b{named_day},? +)?(?<!\d)(?:{'|'.join(spellings)})(?!\d)(?:,? \(?{named_day}\b\)?)?")
        partial += [rf"(?:{named_day},? )?{named_month}(?: {nth}|,? {year})", weekday, month_name, year]
        signs += [weekday, month_name[:3], year, rf"[-/.] ?{year[2:]}"]
    zones = [re.escape(zone) for zone in {*time.tzname, os.environ.get("TZ", "").lstrip(":")} if zone[:1].isalpha()]
    parts = rf"\b(?:{'|'.join(partial + sorted(zones, key=len, reverse=True))})(?![\w-])"
    return re.compile("|".join(signs + zones)), re.compile("|".join(whole), re.IGNORECASE), re.compile(parts)


def _folders(paths: Iterable[str]) -> str:
    spelt = (
        re.escape(path).replace(r"\\", r"(?:/|\\+)") for path in sorted(paths, key=len, reverse=True) if len(path) > 1
    )
    return rf"(?:{'|'.join(spelt) or '(?!)'})(?![\w-]|\.\w)"


def _kernel() -> str:
    """Return a pattern for the kernel's version, with the system's name and the processor beside it."""
    system, machine = "(?:Linux|Darwin|macOS|Windows)", re.escape(platform.machine())
    names = [re.escape(name) for name in (platform.version(), platform.release()) if len(name) >= 5]
    return rf"(?:{system}[- ])?(?:{'|'.join(names) or '(?!)'})(?!\w|\.\d)(?:[- ]{machine}(?:-with-[\w.]*\w)?)?"
