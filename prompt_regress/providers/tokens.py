"""Read the token counts of a reply, in the shape of any api."""

from typing import Any

from prompt_regress.domain import Reply


def with_tokens(reply: Reply, usage: Any) -> Reply:
    if not isinstance(usage, dict):
        return reply
    tokens_in = count(usage.get("prompt_tokens", usage.get("input_tokens")))
    tokens_out = count(usage.get("completion_tokens", usage.get("output_tokens")))
    details = usage.get("prompt_tokens_details") or usage.get("input_tokens_details")
    details = details if isinstance(details, dict) else {}
    read, written = count(usage.get("cache_read_input_tokens")), count(usage.get("cache_creation_input_tokens"))
    if tokens_in is not None and "prompt_tokens" not in usage:  # Anthropic counts the cache's tokens apart
        tokens_in += (read or 0) + (written or 0)
    if tokens_in is not None and (total := count(usage.get("total_tokens"))) and total > tokens_in:
        tokens_out = max(tokens_out or 0, total - tokens_in)  # some count reasoning in the total alone
    read = min(
        read or count(details.get("cached_tokens")) or count(usage.get("prompt_cache_hit_tokens")) or 0, tokens_in or 0
    )
    written = min(written or count(details.get("cache_write_tokens")) or 0, (tokens_in or 0) - read)
    return reply._replace(
        tokens_in=tokens_in, tokens_out=tokens_out, tokens_cached=read or None, tokens_cache_write=written or None
    )


def count(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value < 10**12 else None
