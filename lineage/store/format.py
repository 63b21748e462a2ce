"""The version of what is stored."""

from lineage.errors import StoreError

# Each version has only added to the one before, so an older store needs no more than the new number.
FORMAT_VERSION = 2


def check_format(found: object, subject: str) -> bool:
    """Whether it is the present version. Raises for one that cannot be read."""
    text = str(found)
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text) > 0):
        raise StoreError(
            f"{subject} is damaged: its format version reads {text[:20]!r}. Restore it from a backup."
        )
    if int(text) > FORMAT_VERSION:
        raise StoreError(
            f"{subject} has format version {text}, newer than the {FORMAT_VERSION} that this release reads. "
            "Upgrade execution-lineage."
        )
    return int(text) == FORMAT_VERSION
