"""An attachment is read from its file when it is sent or shown."""

import base64
import hashlib
import posixpath
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from prompt_regress.domain import Attachment, Message
from prompt_regress.net.client import CallFailed


class File(NamedTuple):
    name: str
    media_type: str
    data: str  # in base64

    @property
    def kind(self) -> str:
        return self.media_type.partition("/")[0]

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.data}"


def files_of(message: Message) -> list[File]:
    """Read the message's attachments. Providers advise to send them before the question about them."""
    files = []
    for attachment in message.attachments:
        if not (data := in_base64(attachment)):
            raise CallFailed(f"{attachment.path} has changed during the run", "give up")
        files.append(File(posixpath.basename(attachment.path), attachment.media_type, data))
    return files


def in_base64(attachment: Attachment) -> str | None:
    """Return None if the file has changed since it was read."""
    with suppress(OSError):
        if hashlib.sha256(content := Path(attachment.file).read_bytes()).hexdigest() == attachment.digest:
            return base64.b64encode(content).decode()
    return None
