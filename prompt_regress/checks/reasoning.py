"""Take a model's reasoning out of its reply, for servers that leave it in."""

import re

# The marks of the model families.
_OPENING = r"<(?:seed:|mm:)?(?:think|thinking|thought)>|\[THINK\]|◁think▷|<\|channel>thought"
_CLOSING = r"</(?:seed:|mm:)?(?:think|thinking|thought)>|\[/THINK\]|◁/think▷|<channel\|>"
_MARK = (
    rf"(?P<opening>{_OPENING}|<\|(?:START_THINKING|begin_of_thought|inner_prefix)\|>)"
    rf"|{_CLOSING}|<\|(?:END_THINKING|end_of_thought|inner_suffix)\|>"
)
_AROUND_THE_ANSWER = r"<\|(?:START_RESPONSE|END_RESPONSE|begin_of_solution|end_of_solution)\|>"
_END_OF_MESSAGE = r"<\|(?:end|return|call|start)\|>"


def without_reasoning(text: str) -> str:
    if "<|channel|>" in text:
        return _outside_analysis(text)
    if text.startswith("analysis") and "assistantfinal" in text:  # the same, with the special tokens dropped
        return text.rpartition("assistantfinal")[2].strip()
    if not any(sign in text for sign in ("<", "THINK]", "▷")):
        return text
    return re.sub(_AROUND_THE_ANSWER, "", _outside_marks(text)).strip()


def _outside_marks(text: str) -> str:
    """Cut out marked reasoning. Some servers drop the opening mark, and a cut-off reply lacks the closing one."""
    kept: list[str] = []
    pos, opened = 0, None
    for mark in re.finditer(_MARK, text):
        if not mark["opening"]:
            kept.append("" if opened is None else text[pos:opened])
            pos, opened = mark.end(), None
        elif opened is None:
            opened = mark.start()
    # Later in the answer, a mark that is never closed is only mentioned, and must not hide the rest from a guard.
    is_cut_off = opened is not None and not text[pos:opened].strip()
    return "".join(kept) + ("" if is_cut_off else text[pos:])


def _outside_analysis(text: str) -> str:
    """Drop the analysis channel from a reply of gpt-oss, whose messages each name a channel."""
    messages = (part.partition("<|message|>") for part in text.split("<|channel|>")[1:])
    shown = (body for channel, _, body in messages if not channel.lstrip().startswith("analysis"))
    return "\n".join(re.split(_END_OF_MESSAGE, body, maxsplit=1)[0] for body in shown).strip()
