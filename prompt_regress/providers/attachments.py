"""A message with attachments, in the shape of each api."""

import base64
import hashlib
import posixpath
from contextlib import suppress
from pathlib import Path
from typing import Any

from prompt_regress.domain import Attachment, Message
from prompt_regress.net.client import CallFailed


def with_parts(message: Message, api: str) -> dict[str, Any]:
    """The files come before the question about them, as the providers advise."""
    text = {"type": "input_text" if api == "openai-responses" else "text", "text": message.text}
    return {"role": message.role, "content": [*(_part(one, api) for one in message.attachments), text]}


def in_base64(attachment: Attachment) -> str | None:
    """None if the file has changed since it was read."""
    with suppress(OSError):
        if hashlib.sha256(content := Path(attachment.file).read_bytes()).hexdigest() == attachment.digest:
            return base64.b64encode(content).decode()
    return None


def _part(attachment: Attachment, api: str) -> dict[str, Any]:
    if not (data := in_base64(attachment)):
        raise CallFailed(f"{attachment.path} has changed during the run", "give up")
    kind, url = attachment.media_type.partition("/")[0], f"data:{attachment.media_type};base64,{data}"
    document = {"filename": posixpath.basename(attachment.path), "file_data": url}
    if api == "anthropic":
        source = {"type": "base64", "media_type": attachment.media_type, "data": data}
        return {"type": "image" if kind == "image" else "document", "source": source}
    if api == "openai-responses":
        return (
            {"type": "input_image", "image_url": url, "detail": "auto"}
            if kind == "image"
            else {"type": "input_file", **document}
        )
    if kind == "application":
        return {"type": "file", "file": document}
    return {"type": f"{kind}_url", f"{kind}_url": {"url": url}}
