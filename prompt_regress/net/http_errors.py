"""Tell a server's passing troubles from its permanent refusals."""

import json
import math
import re
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from prompt_regress.formats.values import ABSENT, dig, parsed_json
from prompt_regress.net.client import CallFailed, Remedy
from prompt_regress.net.framing import Response

LONGEST_WAIT = 120  # seconds

_NO_QUOTA = {
    *("insufficient_quota", "credit_balance_exhausted", "enforced_spend_limit_reached", "billing_error"),
    *("organization_spend_limit_exceeded", "project_spend_limit_exceeded", "organization_usage_limit_exceeded"),
}
_NO_MONEY = {  # by status, where only the words tell
    400: re.compile(r"credit balance is too low|reached your specified (?:workspace )?API usage limits"),
    429: re.compile(r"spend(?:ing)? (?:limit|cap)|credits are depleted|insufficient balance", re.IGNORECASE),
}
_BUSY = (408, 409, 429, 498)  # the last is Groq's, for a tier that is full
_TOO_LONG = re.compile(r"context_length|context_size|(?:prompt|input) is too (?:long|large)|maximum context length")
_TOO_LARGE_FOR_THE_LIMIT = "Request too large"  # OpenAI's 429 for one that no wait lets through
_MAY_BE_THE_INPUT = (400, 403, 422, 451)
_STATUS_OF_CODE = {
    **dict.fromkeys(("invalid_api_key", "authentication_error"), 401),
    "model_not_found": 404,
    **dict.fromkeys(("rate_limit_exceeded", "rate_limit_error", "slow_down"), 429),
    **dict.fromkeys(("invalid_prompt", "content_policy_violation", "tool_use_failed"), 400),
}
_ADVICE = {
    401: "Check the key, and api_key_env in the config",
    403: "Check the key and its permissions",
    404: "Check the model's name and the URL",
    407: "Check the user and password in the proxy's URL",
}


class Filtered(Exception):
    """The provider's filter refused this input. That is a reply, and it fails."""


def read_json(response: Response) -> Any:
    """Return the response's JSON body, or raise the error that it reports."""
    if (body := parsed_json(response.body, ABSENT)) is ABSENT:
        text = re.sub(r"<[^<>]*>", " ", response.body.decode(errors="replace"))
        raise failure(response, {"message": f"the body is not JSON: {text}" if response.status < 300 else text})
    first = body[0] if isinstance(body, list) and body else body
    if error := isinstance(first, dict) and first.get("error"):
        raise failure(response, error)
    if not 200 <= response.status < 300:
        raise failure(response, first)
    return body


def raise_error_at(path: str | None, body: Any, response: Response) -> None:
    """Raise the error at `path`, if any. A missing value, null, false, 0, 200 and an empty text mean success."""
    if not path or not (error := dig(body, path, None)) or error in ("0", 200, "200"):
        return
    if isinstance(error, dict):
        raise failure(response, error)
    said = dig(body, "message", None) or json.dumps(body, ensure_ascii=False)
    raise failure(response, {"message": error if said == error else f"{path} is {error!r}: {said}", "code": error})


def failure(response: Response, error: Any) -> Exception:
    details = error if isinstance(error, dict) else {"message": error}
    said = str(details.get("message") or details.get("detail") or json.dumps(error, ensure_ascii=False)).strip()
    codes, status = _codes(details), _real_status(response.status, details)
    if "content_filter" in codes or (status == 403 and dig(details, "metadata.flagged_input", None)):
        return Filtered()
    if 300 <= status < 400:
        location = response.headers.get("location", "elsewhere").partition("?")[0]
        return CallFailed(f"HTTP {status}: redirected to {location}. Put the final URL in the config", "stop")

    message = f"HTTP {response.status}: {said}" if said else f"HTTP {response.status}"
    wait = _wait_hint(response, details)
    remedy = _remedy(status, codes, json.dumps(details), response.headers.get("x-should-retry"), wait)
    if wait and wait > LONGEST_WAIT and remedy in ("retry", "slow down"):
        message = f"{message.rstrip('.')}. The server asks to wait {wait:,.0f} s; try again then"
        return CallFailed(message, "stop", is_outage=True)
    message = f"{message.rstrip('.')}. {_ADVICE[status]}" if status in _ADVICE else message
    return CallFailed(message, remedy, wait, is_outage=remedy in ("retry", "slow down"))


def remedy_in_stream(details: dict[str, Any]) -> Remedy:
    return _remedy(_real_status(200, details), _codes(details), json.dumps(details), None, None)


def _codes(details: dict[str, Any]) -> set[str]:
    return {str(dig(details, path, "")) for path in ("type", "code", "details.error_code")}


def _real_status(status: int, details: dict[str, Any]) -> int:
    """Return the status, or the one implied by an error inside a successful response."""
    if not 200 <= status < 300:
        return status
    if isinstance(code := details.get("code"), int) and 400 <= code < 600:
        return code
    return min((_STATUS_OF_CODE[code] for code in _codes(details) if code in _STATUS_OF_CODE), default=500)


def _remedy(status: int, codes: set[str], everything: str, should_retry: str | None, wait: float | None) -> Remedy:
    if codes & _NO_QUOTA or (status == 429 and re.search(r'"quotaId": "[^"]*PerDay', everything)):
        return "stop"
    if status in _NO_MONEY and wait is None and _NO_MONEY[status].search(everything):
        return "stop"
    if "API_KEY_INVALID" in everything:  # Gemini says so with a 400
        return "stop"
    if status == 413 or (_TOO_LARGE_FOR_THE_LIMIT in everything if status == 429 else _TOO_LONG.search(everything)):
        return "give up"
    passing = status in _BUSY or (status >= 500 and status != 501) or (status == 402 and wait is not None)
    if should_retry == "true" or (passing and should_retry != "false"):
        return "slow down" if status == 429 else "retry"
    return "give up" if passing else "refused" if status in _MAY_BE_THE_INPUT else "stop"


def _wait_hint(response: Response, details: dict[str, Any]) -> float | None:
    after = response.headers.get("retry-after", "")
    hints = [_number(response.headers.get("retry-after-ms", "")) / 1000, _number(after)]
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(after):
            hints.append(mktime_tz(date) - time.time())
    if isinstance(details.get("details"), list):
        hints += [_number(str(dig(item, "retryDelay", "")).removesuffix("s")) for item in details["details"]]
    return next((hint for hint in hints if math.isfinite(hint) and hint > 0), None)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
