"""A form's own `pattern`. RE2 matches in linear time, so no pattern and no message can hang a server."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

# Python and JavaScript write these escapes in another way.
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(Z)|.)", re.DOTALL)


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    spelt = _ESCAPE.sub(
        lambda each: rf"\x{{{each[1]}}}" if each[1] else r"\z" if each[2] else each[0], pattern
    )
    return re2.compile(spelt.encode(), options)


def pattern_fault(pattern: str) -> str | None:
    """Why the pattern cannot be used, if it cannot."""
    import re2

    try:
        _compiled(pattern)
    except re2.error as error:
        if re.search(r"\(\?<?[=!]|\\[1-9]|\(\?P=", pattern):
            return "lookarounds and backreferences are not supported, as they can take unbounded time"
        return str(error.args[0].decode(errors="replace"))
    return None


def matches(pattern: str, text: str) -> bool:
    """Whether the whole text matches."""
    return _compiled(pattern).fullmatch(text.encode(errors="replace")) is not None
