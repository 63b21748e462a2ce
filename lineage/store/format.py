"""The version of what is stored."""

from lineage.errors import StoreError

FORMAT_VERSION = 1


def check_format(found: object, subject: str) -> None:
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
