"""The git URL from which a workflow installs this tool."""

import json
import re
from importlib import metadata
from urllib.parse import urlsplit

PLACEHOLDER = "FILL-IN git+https://HOST/PATH.git@COMMIT"


def tool_url() -> str:
    """Return the URL and commit of this installation without its credentials, if another machine can use them."""
    try:
        origin = json.loads(metadata.distribution("prompt-regress").read_text("direct_url.json") or "{}")
        url, control = urlsplit(origin["url"]), origin["vcs_info"]
        if control["vcs"] != "git" or url.scheme not in ("https", "http", "ssh"):
            return PLACEHOLDER
        user = f"{url.username}@" if url.scheme == "ssh" and url.username else ""
        inside = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
        found = f"git+{url.scheme}://{user}{url.netloc.rpartition('@')[2]}{url.path}@{control['commit_id']}{inside}"
    except (metadata.PackageNotFoundError, ValueError, KeyError, TypeError):
        return PLACEHOLDER
    return PLACEHOLDER if "$" in found or re.search(r"\s", found) else found
