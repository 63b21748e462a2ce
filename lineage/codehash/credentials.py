"""Telling a credential from a setting. A new credential changes no answer, so it replays nothing."""

import re

_CERTAIN = re.compile(
    r"(?:^|_)(?:(?:api|access|private|secret|license|subscription)_?key(?:_id)?"
    r"|token|secret|pass(?:word|wd|phrase)|credentials?)$",
    re.IGNORECASE,
)
_PASSWORD_IN_URL = re.compile(r"(?<=://)([^/:@\s]*):[^/@\s]*@")


def is_credential(name: str, value: str) -> bool:
    """By its name. `SORT_KEY=date` is a setting, so any other key must also look like a secret."""
    if _CERTAIN.search(name):
        return not re.search(r"(?:stop|end|start|eos|bos|pad|mask)_token$", name, re.IGNORECASE)
    return name.lower().endswith("_key") and bool(re.fullmatch(r"(?=.*\d)[\w+/=-]{16,}", value))


def without_password(text: str) -> str:
    return _PASSWORD_IN_URL.sub(r"\1@", text)
