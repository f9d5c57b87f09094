"""The immutable records that flow from files to reports."""

from prompt_regress.model.cases import Answer, Case, Check, Filter, Rubric, Selection, Similar, Turn
from prompt_regress.model.messages import (
    MAX_REPLY_BYTES,
    Message,
    Prompt,
    Reply,
    Request,
    Step,
    ToolCall,
    ToolResult,
    Transcript,
    said,
)
from prompt_regress.model.names import digest, natural_order
from prompt_regress.model.results import (
    Draw,
    Failure,
    Opinion,
    Outcome,
    Result,
    Review,
    Status,
    Tally,
    Usage,
    result_of,
    tally,
    tally_by_category,
)
from prompt_regress.model.rules import Rules
from prompt_regress.model.sides import SIMULATOR, AcceptedSide, LiveSide, PastSide, Side, Target, Version, address

__all__ = [
    "MAX_REPLY_BYTES", "SIMULATOR", "AcceptedSide", "Answer", "Case", "Check", "Draw", "Failure", "Filter", "LiveSide",
    "Message", "Opinion", "Outcome", "PastSide", "Prompt", "Reply", "Request", "Result", "Review", "Rubric", "Rules",
    "Selection", "Side", "Similar", "Status", "Step", "Tally", "Target", "ToolCall", "ToolResult", "Transcript", "Turn",
    "Usage", "Version", "address", "digest", "natural_order", "result_of", "said", "tally", "tally_by_category",
]  # fmt: skip
