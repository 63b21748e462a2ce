"""Where a server is, the credentials for it, and keeping those out of everything else."""

from __future__ import annotations

import base64
import os
import re
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit, urlunsplit

from lineage.errors import InputError

OPENAI_URL = "https://api.openai.com/v1"
HIDDEN = "[hidden]"

_SECRET_NAME = re.compile(r"key|token|secret|passw|auth|sig|credential|^code$", re.IGNORECASE)
_WORD = re.compile(r"[\w*•…+/=%.~-]+")
_MASK = re.compile(r"[*•…]+|\.{2,}|[xX]{4,}")
_TELLING_LENGTH = 8
# Shorter keys are placeholders such as "ollama", which a reply may contain as an ordinary word.
_REAL_KEY_LENGTH = 12
_QUOTE_LENGTH = 500


class Endpoint:
    """A base URL and a key, taken from the environment where not given. `url` holds no credentials."""

    def __init__(self, base_url: str | None, api_key: str | None) -> None:
        self._given_key = api_key
        self._given_url = str(base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL).strip()
        key = api_key if api_key is not None else os.environ.get("OPENAI_API_KEY", "")
        if not isinstance(key, str) or not re.fullmatch(r"[ -~]*", key.strip()):
            raise InputError("Model: api_key (or OPENAI_API_KEY) must be one line of ASCII text.")
        self.key = key.strip()
        try:
            parts = urlsplit(self._given_url)
            valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        except ValueError:
            valid = False
        if not valid or re.search(r"[\x00-\x20]", self._given_url):
            # Not quoted: a key passed in the wrong position lands here.
            raise InputError(
                "Model: base_url (or OPENAI_BASE_URL) must be an http or https address, "
                "such as 'http://localhost:8080/v1'."
            )
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        self.query = dict(parse_qsl(parts.query))
        self.request_url = urlunsplit((parts.scheme, parts.netloc, path, "", ""))
        public = {name: value for name, value in self.query.items() if not _SECRET_NAME.search(name)}
        host = parts.netloc.rpartition("@")[2].lower()
        self.url = urlunsplit((parts.scheme, host, path, urlencode(sorted(public.items())), ""))
        secrets = [self.key, *(value for name, value in self.query.items() if name not in public)]
        if "@" in parts.netloc:
            user, password = unquote(parts.username or ""), unquote(parts.password or "")
            secrets += [password or user, base64.b64encode(f"{user}:{password}".encode()).decode()]
        self._secrets = sorted(filter(None, secrets), key=len, reverse=True)

    def __reduce__(self) -> tuple[Any, ...]:
        # The address is in the fingerprint, so it travels. A key from the environment does not.
        return Endpoint, (self._given_url, self._given_key)

    def hide(self, secret: str) -> None:
        """One more credential to keep out."""
        if secret and secret not in self._secrets:
            self._secrets = sorted([*self._secrets, secret], key=len, reverse=True)

    def scrub(self, text: str) -> str:
        """A prompt or reply without whole credentials, and otherwise untouched."""
        for secret in self._secrets:
            if len(secret) >= _REAL_KEY_LENGTH:
                text = text.replace(secret, HIDDEN)
        return text

    def quote(self, text: str) -> str:
        """A server's words as one short printable line, with no credential in it, whole or in part."""
        text = self.scrub(text)[: _QUOTE_LENGTH * 20]
        for secret in self._secrets:
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", HIDDEN, text)
        text = _WORD.sub(lambda word: HIDDEN if self._gives_away(word[0]) else word[0], text)
        line = " ".join("".join(char if char.isprintable() else " " for char in text).split())
        return line if len(line) <= _QUOTE_LENGTH else line[:_QUOTE_LENGTH] + "..."

    def _gives_away(self, word: str) -> bool:
        if word.startswith("sk-"):
            return True
        shown = [piece.rstrip(".") for piece in _MASK.split(word)]
        for secret in self._secrets:
            starts = range(len(secret) - _TELLING_LENGTH + 1)
            if any(secret[start : start + _TELLING_LENGTH] in word for start in starts):
                return True
            head, tail = shown[0].rpartition("=")[2], shown[-1]
            if len(shown) > 1 and ((head and secret.startswith(head)) or (tail and secret.endswith(tail))):
                return True
            if len(secret) >= _REAL_KEY_LENGTH and len(tail) >= 4 and secret.endswith(tail):
                return True
        return False
