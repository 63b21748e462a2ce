"""Reading users' text files, however their editor saved them."""

import codecs
from pathlib import Path

from lineage.errors import InputError, LineageError

# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: Path, *, max_bytes: int, limit: str, error: type[LineageError] = InputError) -> str:
    """The file's text with `\\n` line ends. `limit` is `max_bytes` in words, for the refusal."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except (OSError, ValueError) as problem:
        raise error(f"{path}: cannot be read: {getattr(problem, 'strerror', None) or problem}.") from None
    if len(data) > max_bytes:
        raise error(f"{path}: the file is larger than the limit of {limit}.")
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8-sig")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as problem:
        line = data.count(b"\n", 0, problem.start) + 1
        raise error(f"{path}:{line}: this is not UTF-8 or UTF-16 text. Save the file as UTF-8.") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise error(f"{path}:{line}: a NUL byte, so this is not plain text. Save the file as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
