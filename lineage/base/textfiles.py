"""Reading users' text files, however their editor saved them."""

import io
import json
from pathlib import Path

from lineage.errors import InputError, LineageError

_USUAL_BYTES = 65_536


def _encoding(start: bytes) -> str:
    # With no byte order mark, `json` guesses from NUL bytes, and would read a binary file as text.
    name = json.detect_encoding(start)
    return "utf-8" if name.endswith(("-le", "-be")) else name


def decode(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, without its byte order mark."""
    return data.decode(_encoding(data))


def decode_stream(stream: io.BufferedReader, errors: str = "strict") -> io.TextIOWrapper:
    """As `decode`, for lines that are read as they arrive."""
    return io.TextIOWrapper(stream, _encoding(stream.peek(4)), errors)


def read_bytes(
    path: Path | str, *, max_bytes: int, limit: str, error: type[LineageError] = InputError
) -> bytes:
    """`limit` is `max_bytes` in words, for the refusal."""
    try:
        with open(path, "rb") as file:
            data = file.read(min(_USUAL_BYTES, max_bytes + 1))  # room is made for all that is asked for
            data += file.read(max_bytes + 1 - len(data)) if len(data) == _USUAL_BYTES else b""
    except (OSError, ValueError) as problem:
        raise error(f"{path}: cannot be read: {getattr(problem, 'strerror', None) or problem}.") from None
    if len(data) > max_bytes:
        raise error(f"{path}: the file is larger than the limit of {limit}.")
    return data


def read_text(path: Path | str, *, max_bytes: int, limit: str, error: type[LineageError] = InputError) -> str:
    """The file's text with `\\n` line ends."""
    data = read_bytes(path, max_bytes=max_bytes, limit=limit, error=error)
    try:
        text = decode(data)
    except UnicodeDecodeError as problem:
        line = data.count(b"\n", 0, problem.start) + 1
        raise error(f"{path}:{line}: this is not UTF-8 or UTF-16 text. Save the file as UTF-8.") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise error(f"{path}:{line}: a NUL byte, so this is not plain text. Save the file as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
