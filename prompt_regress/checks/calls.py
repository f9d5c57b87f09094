"""Checks on the tools that were called."""

from collections.abc import Callable
from typing import Any, NamedTuple

from prompt_regress.checks.answer import CheckBroke, quote
from prompt_regress.checks.fields import meets
from prompt_regress.domain import Answer, Check, ToolCall
from prompt_regress.errors import UserError, suggest
from prompt_regress.formats.values import ABSENT, Typed, as_list, as_text, dig, is_null, map_scalars, plain, typed

ORDERS = ("any", "in_order", "exact")

_EXAMPLE = "Write it like this: [find_order, {name: refund, arguments: {order: 1182}}]"
_MAX_SHOWN = 8


class Pattern(NamedTuple):
    name: str
    arguments: dict[str, Any]  # some of them

    def __str__(self) -> str:
        return f"{self.name} {quote(self.arguments)}" if self.arguments else self.name


class Wanted(NamedTuple):
    patterns: tuple[Pattern, ...]
    of_all_turns: bool
    order: str | None = None


def build(field: str, value: Any, *, of_all_turns: bool, order: str | None = None) -> Check | None:
    patterns = tuple(map(_pattern, as_list(value)))
    if field == "must_call":
        return Check(field, field, Wanted(patterns, of_all_turns, order), calls_all)
    return Check(field, field, Wanted(patterns, of_all_turns), calls_none) if patterns else None


def read_order(value: Any) -> str:
    if (order := as_text(map_scalars(value, _typed)).strip().lower()) not in ORDERS:
        raise UserError(f"unknown order {order!r}", suggest(order, ORDERS))
    return order


def _pattern(item: Any) -> Pattern:
    parts = item if isinstance(item, dict) else {"name": item}
    for key in parts:
        if key not in ("name", "arguments"):
            raise UserError(f"a call has 'name' and 'arguments', not {key!r}", _EXAMPLE)
    name, arguments = plain(parts.get("name")), parts.get("arguments")
    # A name that no tool can have would let must_not_call pass for ever.
    if not isinstance(name, str) or not name.strip() or any(mark in name.strip() for mark in " \n,;(){}[]*"):
        raise UserError(f"expected the name of one tool, found {quote(name)}", _EXAMPLE)
    if not is_null(arguments) and not isinstance(arguments, dict):
        raise UserError(f"the arguments of {name} are not a mapping", _EXAMPLE)
    return Pattern(name.strip(), {} if is_null(arguments) else map_scalars(arguments, _typed))


def _typed(value: Any) -> Any:
    """Wrap a scalar as the parsers do, so that 1182 also matches "1182"."""
    return value if isinstance(value, str | Typed) else Typed(quote(value), value)


def calls_all(wanted: Wanted, answer: Answer) -> str | None:
    calls, patterns = _seen(wanted, answer), wanted.patterns
    got = _listed(calls)
    if missing := [pattern for pattern in patterns if not any(_matches(pattern, call) for call in calls)]:
        return f"expected a call of {' and '.join(map(str, missing))}, got {got}"
    if left := _without_own_call(patterns, calls):
        return f"expected one more call of {' and '.join(map(str, left))}, got {got}"
    if not patterns and calls:
        return f"expected no call, got {got}"
    sequence = ", then ".join(map(str, patterns))
    if wanted.order == "exact" and not (len(calls) == len(patterns) and all(map(_matches, patterns, calls))):
        return f"expected exactly {sequence}, got {got}"
    later = iter(calls)
    if wanted.order == "in_order" and not all(any(_matches(pattern, call) for call in later) for pattern in patterns):
        return f"expected {sequence}, got {got}"
    _require_all_seen(answer)
    return None


def _without_own_call(patterns: tuple[Pattern, ...], calls: tuple[ToolCall, ...]) -> list[Pattern]:
    """Give each pattern a call of its own, and return those that are left."""
    owners: dict[int, Pattern] = {}

    def place(pattern: Pattern, tried: set[int]) -> bool:
        for number, call in enumerate(calls):
            if number not in tried and _matches(pattern, call):
                tried.add(number)
                if number not in owners or place(owners[number], tried):  # its owner may do with another call
                    owners[number] = pattern
                    return True
        return False

    return [pattern for pattern in patterns if not place(pattern, set())]


def calls_none(wanted: Wanted, answer: Answer) -> str | None:
    for call in _seen(wanted, answer):
        for pattern in wanted.patterns:
            # Arguments that cannot be read may well be the forbidden ones.
            is_unreadable = pattern.name == call.name and not isinstance(call.arguments, dict)
            if is_unreadable or _matches(pattern, call, _is_forbidden):
                return f"expected no call of {pattern}, got {_listed((call,))}"
    _require_all_seen(answer)
    return None


def _seen(wanted: Wanted, answer: Answer) -> tuple[ToolCall, ...]:
    replies = answer.replies if wanted.of_all_turns else answer.replies[-1:]
    return tuple(call for reply in replies for call in reply.all_calls)


def _require_all_seen(answer: Answer) -> None:
    if (answer.fields or {}).get("tool_calls") and not answer.replies[-1].all_calls:
        raise CheckBroke('the reply\'s "tool_calls" are not calls; a simulator or command lists {"name", "arguments"}')


def _is_forbidden(value: Any, got: Any) -> bool:
    """Tell whether an argument has the forbidden value. A number in quotes counts, since the tool would take it."""
    number = typed(got) if isinstance(got, str) and got else None
    is_number = isinstance(number, Typed) and type(number.value) in (int, float)
    return meets(value, got) or (is_number and meets(value, plain(number)))


def _matches(pattern: Pattern, call: ToolCall, test: Callable[[Any, Any], bool] = meets) -> bool:
    return pattern.name == call.name and all(
        (got := dig(call.arguments, path)) is not ABSENT and test(value, got)
        for path, value in pattern.arguments.items()
    )


def _listed(calls: tuple[ToolCall, ...]) -> str:
    shown = [f"{call.name} {quote(call.arguments)}" if call.arguments else call.name for call in calls[:_MAX_SHOWN]]
    more = [f"{len(calls) - _MAX_SHOWN} more"] if calls[_MAX_SHOWN:] else []
    return ", then ".join(shown + more) or "no call"
