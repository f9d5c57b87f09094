"""The body of a `.prompty`, in which a line such as `user:` starts a message."""

import re

from prompt_regress.domain import Message, said

_ROLE = r"[ \t]*#?[ \t]*(system|user|assistant)[ \t]*:[ \t]*$"
_COMPUTED_ROLE = r"[ \t#]*\{\{[^{}\n]*role[^{}\n]*\}\}[ \t]*:[ \t]*$"
_ANY_ROLE_LINE = rf"(?im)^(?:[ \t]*\{{%[^%\n]*%\}})*(?=({_ROLE}|{_COMPUTED_ROLE}))"
_BLOCK_TAG = r"\{%[-+]?\s*(end)?(?:for|if)\b"
# A role line that only rendering settles is marked, so that no line of a case's own text is taken for one.
MARK = "{# starts a message #}"
RENDERED_MARK = "\ufdd0"  # Unicode keeps this character out of texts


def read_turns(body: str, is_jinja: bool) -> list[Message]:
    """Split at the role lines that every request has, and mark the others. Return nothing if there is none."""
    roles, texts, position = ["system"], [""], 0
    for line in re.finditer(_ANY_ROLE_LINE, body):
        texts[-1] += body[position : line.end()]
        position = line.end()
        depth = sum(-1 if end else 1 for end in re.findall(_BLOCK_TAG, body[:position]))
        if line[2] and not (depth and is_jinja):
            roles.append(line[2].lower())
            texts.append("")
            position += len(line[1])
        elif is_jinja:
            texts[-1] += MARK
    if len(texts) == 1 and MARK not in texts[0]:
        return []
    texts[-1] += body[position:]
    return [said(role, text.strip()) for role, text in zip(roles, texts, strict=True) if text.strip()]


def split_rendered(message: Message) -> list[Message]:
    """Split a message at the marked lines that turned out to name a role."""
    first, *rest = re.split(f"(?im){RENDERED_MARK}{_ROLE}", message.text)
    turns = zip([message.role, *rest[::2]], [first, *rest[1::2]], strict=True)
    found = [said(role.lower(), text.replace(RENDERED_MARK, "").strip()) for role, text in turns]
    found[0] = found[0]._replace(attachments=message.attachments)
    return [one for one in found if one.text or one.attachments]
