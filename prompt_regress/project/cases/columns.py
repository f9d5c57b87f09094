"""`[columns]`: from the names that a file has, and paths into its values, to the fields of a case."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

from prompt_regress.checks import CALL_CHECKS, KINDS, is_check
from prompt_regress.errors import UserError, located
from prompt_regress.formats.values import Map, dig, is_null
from prompt_regress.project.cases import chats
from prompt_regress.project.cases.field_names import IMPORT_HINT, KNOWN, is_assertion_column

_LABELS = ("id", "name", "category", "tags", "failure_mode")
_ASSERTION = r"\s*(?:[a-z][a-z0-9_-]*(?:\([0-9.]+\))?:|(?:not-)?(?:is|contains)-[a-z-]+\s*$)"


class Route(NamedTuple):
    column: str  # as the file spells it
    path: str = ""  # into its value

    def __str__(self) -> str:
        return f"{self.column}.{self.path}" if self.path else self.column


Routes = dict[str, list[Route]]  # for each field, where to look for it


def normalize_header(header: str) -> str:
    return "_".join(re.split(r"[\s_-]+", unicodedata.normalize("NFKC", header).strip(" \t\n\ufeff\u200b")))


class Columns:
    def __init__(self, configured: Mapping[str, tuple[str, ...]]) -> None:
        self.configured = configured
        self.found: set[str] = set()  # the fields for which some file had a column
        self._routes: dict[tuple[str, ...], Routes] = {}

    def routes(self, columns: tuple[str, ...]) -> Routes:
        if columns not in self._routes:
            names = {normalize_header(column).lower(): column for column in columns}
            names |= {column: column for column in columns}
            routes = {field: list(_find(sources, names)) for field, sources in self.configured.items()}
            self._routes[columns] = {field: some for field, some in routes.items() if some}
        return self._routes[columns]

    def values(self, routes: Routes, read: Callable[[str, Route], Any]) -> Iterator[tuple[str, Route, Any]]:
        """Yield each field with the first of its columns that is filled. `read` gives None for one that is not."""
        for field, candidates in routes.items():
            filled = [(route, value) for route in candidates if not is_null(value := read(field, route))]
            if filled or not all(route.path for route in candidates):
                self.found.add(field)
            if not filled:
                continue
            filled = [(route, value) for route, value in filled if value != ""] or filled
            route, value = filled[0]
            if field == "metadata" and len(candidates) > 1:
                value = Map(0, {str(route): one for route, one in filled})
            elif field == "query" or field in CALL_CHECKS or is_check(field):
                _refuse_lost_checks(field, filled)
            if field == "query" and chats.is_chat(value):
                start, paths = f"{route}.", map(str, chain(*routes.values()))
                value = chats.without_parts(value, [one.removeprefix(start) for one in paths if one.startswith(start)])
            yield field, route, value

    def mapped(self, entry: Map, has_checks: bool) -> Map:
        """Rename the keys of a YAML or JSON entry to ours.

        `has_checks` says whether its file's defaults have a check.
        """
        if not (routes := self.routes(tuple(entry))):
            return entry
        result = Map(entry.line)
        result.lines = dict(entry.lines)
        # A case that is complete under our names may be older than its config's [columns], and must stay what it was.
        if ("query" in entry or "turns" in entry) and (has_checks or any(map(is_check, entry))):
            result.update(entry)
            self.found.update(field for field in routes if field in entry)
            routes = {field: some for field, some in routes.items() if field not in entry}
        else:
            routes = _with_chat(with_own_columns(routes, {key: key for key in entry}), entry)
            # Exports write null for what they do not have, which must not become a check for null.
            result.update((key, value) for key, value in entry.items() if value is not None or not is_check(key))
            for route in chain(*routes.values()):
                _take(result, route)
        with located("", entry.line):
            for field, route, value in self.values(routes, lambda _, route: follow(entry[route.column], route.path)):
                result[field], result.lines[field] = value, entry.line_of(route.column)
        return result


def _find(sources: tuple[str, ...], names: Mapping[str, str]) -> Iterator[Route]:
    for source in dict.fromkeys(sources):
        steps = source.split(".")
        for length in range(len(steps), 0, -1):  # a column's own name may have dots
            name = ".".join(steps[:length])
            if column := names.get(name) or names.get(normalize_header(name).lower()):
                yield Route(column, ".".join(steps[length:]))
                break


def _with_chat(routes: Routes, entry: Map) -> Routes:
    """Route a list of messages to the query, even though it feeds another field."""
    columns = [route.column for route in chain(*routes.values()) if route.path]
    chat = next((column for column in columns if chats.is_chat(entry[column])), None)
    return {"query": [Route(chat)]} | routes if chat and "query" not in entry else routes


def with_own_columns(routes: Routes, own_fields: Mapping[str, str]) -> Routes:
    """Add routes for columns that have a field's own name. `own_fields` gives the field that each name spells."""
    feeds: dict[str, list[str]] = {}
    for field, some in routes.items():
        for route in some:
            if not route.path:
                feeds.setdefault(route.column, []).append(field)
    result = dict(routes)
    for column, field in own_fields.items():
        # Under `category = "expected_intent"` the intent is still checked.
        stays = column in feeds and (field in KINDS or field == "query") and set(feeds[column]) <= {*_LABELS}
        if stays or (field in routes and column not in feeds):
            result[field] = [*result.get(field, []), Route(column)]
    return result


def follow(value: Any, path: str) -> Any:
    """Follow a dotted path, in which `*` is every item of a list, and a chat has `system` and `assistant`."""
    if not path:
        return value
    if (found := dig(value, path, None)) is not None:
        return found
    step, _, rest = path.partition(".")
    if step == "*" and isinstance(value, list):
        return [one for item in value if (one := follow(item, rest)) is not None] or None
    if path in chats.PARTS and chats.is_chat(value):
        return chats.part(value, path)
    return follow(inner, rest) if rest and (inner := dig(value, step, None)) is not None else None


def _take(entry: Map, route: Route) -> None:
    """Remove what feeds a field. As a variable, it would make an edited expectation count as another input."""
    if route.column not in entry or (route.path and route.column in KNOWN and not is_check(route.column)):
        return
    if rest := _without(entry[route.column], route.path):
        entry[route.column] = rest
    else:
        del entry[route.column]


def _without(value: Any, path: str) -> Map | None:
    """Return a mapping without the path. Of any other value, nothing is left."""
    if not path or not isinstance(value, Map):
        return None
    step, _, below = (path, "", "") if path in value else path.partition(".")
    rest = Map(value.line)
    for key, item in value.items():
        if key != step or (item := _without(item, below)):
            rest[key] = item
    return rest


def _refuse_lost_checks(field: str, filled: list[tuple[Route, Any]]) -> None:
    first, value = filled[0]
    for route, other in filled:
        if other != value:
            raise UserError(f"{str(first)!r} and {str(route)!r} both give {field}, and differ", "Keep one of them.")
        texts = other if isinstance(other, list) else [other]
        if is_assertion_column(route.column) and any(re.match(_ASSERTION, str(text)) for text in texts):
            raise UserError(f"{route.column!r} holds an assertion of promptfoo, not a plain value", IMPORT_HINT)
