"""Tell a server's passing troubles from its permanent refusals."""

import json
import math
import re
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from prompt_regress.formats.values import dig
from prompt_regress.targets.api import CallFailed, Remedy
from prompt_regress.targets.transport import Response

LONGEST_WAIT = 120  # seconds

_NO_QUOTA = {
    *("insufficient_quota", "credit_balance_exhausted", "enforced_spend_limit_reached", "billing_error"),
    *("organization_spend_limit_exceeded", "project_spend_limit_exceeded", "organization_usage_limit_exceeded"),
}
_TOO_LONG = re.compile(r"context_length|context_size|(?:prompt|input) is too (?:long|large)|maximum context length")
_STATUS_OF_CODE = {"invalid_api_key": 401, "authentication_error": 401, "model_not_found": 404}
_ADVICE = {
    401: "Check the key, and api_key_env in the config",
    403: "Check the key and its rights",
    404: "Check the model's name and the URL",
    407: "Check the user and password in the proxy's URL",
}


class Filtered(Exception):
    """The provider's filter refused this input. That is a reply, and it fails."""


def read_json(response: Response) -> Any:
    """The body of a reply that reports no error."""
    try:
        body = json.loads(response.body)
    except (ValueError, RecursionError):
        text = re.sub(r"<[^<>]*>", " ", response.body.decode(errors="replace"))
        raise failure(
            response, {"message": f"the body is not JSON: {text}" if response.status < 300 else text}
        ) from None
    first = body[0] if isinstance(body, list) and body else body
    if error := isinstance(first, dict) and first.get("error"):
        raise failure(response, error)
    if not 200 <= response.status < 300:
        raise failure(response, first)
    return body


def raise_error_at(path: str | None, body: Any, response: Response) -> None:
    """Nothing, null, false, 0 and an empty text say that all is well."""
    if not path or not (error := dig(body, path, None)) or error == "0":
        return
    if isinstance(error, dict):
        raise failure(response, error)
    said = dig(body, "message", None) or json.dumps(body, ensure_ascii=False)
    raise failure(response, error if said == error else f"{path} is {error!r}: {said}")


def failure(response: Response, error: Any) -> Exception:
    details = error if isinstance(error, dict) else {"message": error}
    said = str(details.get("message") or details.get("detail") or json.dumps(error, ensure_ascii=False)).strip()
    codes = {str(dig(details, path, "")) for path in ("type", "code", "details.error_code")}
    status = response.status
    if 200 <= status < 300:  # an error inside a success may carry the real status
        code = details.get("code")
        named = next((_STATUS_OF_CODE[code] for code in codes if code in _STATUS_OF_CODE), 500)
        status = code if isinstance(code, int) and 400 <= code < 600 else named
    if "content_filter" in codes or (status == 403 and dig(details, "metadata.flagged_input", None)):
        return Filtered()
    if 300 <= status < 400:
        location = response.headers.get("location", "elsewhere").partition("?")[0]
        return CallFailed(f"HTTP {status}: redirected to {location}. Put the final URL in the config", "stop")

    message = f"HTTP {response.status}: {said}" if said else f"HTTP {response.status}"
    wait = _wait_hint(response, details)
    remedy = _remedy(status, codes, json.dumps(details), response.headers.get("x-should-retry"), wait)
    if wait and wait > LONGEST_WAIT and remedy in ("retry", "slow down"):
        return CallFailed(f"{message.rstrip('.')}. The server asks to wait {wait:,.0f} s; try again then", "stop")
    return CallFailed(f"{message.rstrip('.')}. {_ADVICE[status]}" if status in _ADVICE else message, remedy, wait)


def _remedy(status: int, codes: set[str], everything: str, should_retry: str | None, wait: float | None) -> Remedy:
    if codes & _NO_QUOTA or (status == 429 and re.search(r'"quotaId": "[^"]*PerDay', everything)):
        return "stop"
    if status == 413 or (status != 429 and _TOO_LONG.search(everything)):
        return "give up"
    passing = status in (408, 409, 429) or (status >= 500 and status != 501) or (status == 402 and wait is not None)
    if should_retry == "true" or (passing and should_retry != "false"):
        return "slow down" if status == 429 else "retry"
    return "give up" if passing else "stop"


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
