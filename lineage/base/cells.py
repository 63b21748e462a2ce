"""Text measured in the cells of a monospaced font."""

import unicodedata


def width(text: str) -> int:
    """Korean takes two cells, a combining mark none."""
    if text.isascii():
        return len(text)
    return sum(
        0
        if unicodedata.category(char) in ("Mn", "Me", "Cf")
        else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
    )


def padded(text: str, cells: int) -> str:
    return text + " " * (cells - width(text))


def clipped(text: str, cells: int) -> str:
    text = text[: 2 * cells]
    if width(text) <= cells:
        return text
    while text and width(text) >= cells:
        text = text[:-1]
    return text + "…"
