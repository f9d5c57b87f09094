"""A finish reason may mark a reply as flawed. All apis share one table, since gateways pass on each other's words."""

from typing import Any

from prompt_regress.net.client import CallFailed

_CLEAN = ("stop", "tool_calls", "function_call", "eos", "eos_token", "stop_sequence", "end_turn", "tool_use")
_CUT_OFF = (
    *("length", "model_length", "max_tokens", "max_output_tokens", "model_context_window_exceeded", "repetition"),
    *("pause_turn", "continuation", "max_messages", "steered", "reasoning_deadline_exceeded", "too_many_tool_calls"),
)
_FILTERED = (
    *("content_filter", "function_call_filter", "refusal", "malformed_function_call"),
    *("safety", "recitation", "language", "blocklist", "prohibited_content", "spii", "model_armor"),
    *("image_safety", "image_prohibited_content", "image_recitation", "unexpected_tool_call", "malformed_response"),
    *("guardrail_intervened", "content_filtered", "malformed_model_output", "malformed_tool_use"),
)
_SERVER_FAILED = ("error", "insufficient_system_resource", "abort", "aborted", "server_timeout")
_FLAWS = {
    **dict.fromkeys(_CLEAN, ""),
    **dict.fromkeys(_CUT_OFF, "cut off"),
    **dict.fromkeys(_FILTERED, "filtered"),
    "schema_enforcement_failed": "not held to its schema",
}


def flaw(reason: Any) -> str:
    """Return the flaw that a finish reason stands for, or "". Raise `CallFailed` for an unknown reason."""
    if not reason or reason in _CLEAN:
        return ""
    raise_if_server_failed(reason)
    if _kind(reason) not in _FLAWS:
        raise CallFailed(f"the reply ended for an unknown reason: {reason!r}", "give up")
    return _FLAWS[_kind(reason)]


def raise_if_server_failed(reason: Any) -> None:
    if _kind(reason) in _SERVER_FAILED:
        raise CallFailed(f"the server failed while it answered ({reason})", "retry")


def _kind(reason: Any) -> str:
    """Gemini adds a detail, as in `content_filter: PROHIBITED_CONTENT`."""
    return str(reason).partition(":")[0].strip().lower()
