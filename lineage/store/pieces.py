"""Cutting a large blob where its content says, so that a small change to it adds only a few pieces."""

from __future__ import annotations

import re
from collections.abc import Iterator
from hashlib import sha256

_SHORTEST, _LONGEST = 2048, 65_536
_WINDOW = 1 << 20
_SCRAMBLE = bytes(sha256(bytes([byte])).digest()[0] for byte in range(256))
_CUT = re.compile(rb"\0[\0-\x1f]")


def pieces_of(data: bytes) -> Iterator[bytes]:
    """About 4 kB each."""
    start = 0
    while start < len(data):
        offset, marks = start, _mixed(data[start : start + _WINDOW])
        end = len(data) if offset + _WINDOW >= len(data) else offset + _WINDOW - _LONGEST
        while start < end:
            cut = _CUT.search(marks, start - offset + _SHORTEST, start - offset + _LONGEST)
            stop = offset + cut.end() if cut else start + _LONGEST
            yield data[start:stop]
            start = stop


def _mixed(data: bytes) -> bytes:
    """Each byte as a hash of the sixteen before it. As one long integer, that is done at the speed of C."""
    number = int.from_bytes(data.translate(_SCRAMBLE))
    for shift in (9, 19, 35, 67):
        number ^= number >> shift
    return number.to_bytes(len(data))
