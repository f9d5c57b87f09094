"""AWS authenticates a request by its Signature Version 4."""

import hashlib
import hmac
import time
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

_ALGORITHM = "AWS4-HMAC-SHA256"


class Signer(NamedTuple):
    key_id: str
    secret_key: str
    session_token: str  # empty with a lasting key
    region: str
    service: str

    def sign(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> dict[str, str]:
        """Return the headers to add. Of the request's own, only AWS's are signed, since proxies change others."""
        moment = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        added = {"X-Amz-Date": moment} | ({"X-Amz-Security-Token": self.session_token} if self.session_token else {})
        every = {name.lower(): " ".join(value.split()) for name, value in {**headers, **added}.items()}
        parts = urlsplit(url)
        signed = {name: value for name, value in every.items() if name.startswith("x-amz")} | {"host": parts.netloc}
        names = ";".join(sorted(signed))
        canonical_request = [
            method,
            quote(parts.path or "/"),  # an escape in the path is escaped once more
            _canonical_query(parts.query),
            "".join(f"{name}:{signed[name]}\n" for name in sorted(signed)),
            names,
            hashlib.sha256(body).hexdigest(),
        ]
        scope = [moment[:8], self.region, self.service, "aws4_request"]
        text = [_ALGORITHM, moment, "/".join(scope), hashlib.sha256("\n".join(canonical_request).encode()).hexdigest()]
        key = f"AWS4{self.secret_key}".encode()
        for part in scope:
            key = hmac.digest(key, part.encode(), "sha256")
        signature = hmac.digest(key, "\n".join(text).encode(), "sha256").hex()
        fields = f"Credential={self.key_id}/{'/'.join(scope)}, SignedHeaders={names}, Signature={signature}"
        return added | {"Authorization": f"{_ALGORITHM} {fields}"}


def _canonical_query(query: str) -> str:
    fields = (field.partition("=")[::2] for field in query.split("&") if field)
    return "&".join(map("=".join, sorted([quote(unquote(text), safe="") for text in pair] for pair in fields)))
