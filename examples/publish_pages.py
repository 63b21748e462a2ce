"""A target of your own: keep a folder of pages in line with some notes, and announce them once.

lineage run examples/publish_pages.py notes.tea="Steep for three minutes."   # writes site/tea.txt
lineage run examples/publish_pages.py notes.tea="Steep for four minutes."    # rewrites it
lineage undo examples/publish_pages.py                                       # back to three
lineage approve examples/publish_pages.py announcements                      # adds to outbox.txt
"""

from pathlib import Path
from urllib.parse import quote

from lineage import EffectConflict, Pipeline


class Folder:
    """Writing the same text twice changes nothing, so this target needs no idempotency key."""

    def __init__(self, path: str) -> None:
        self.path = Path(path)

    def apply(self, key: str, old: str | None, new: str | None, idempotency_key: str) -> str:
        page = self.path / f"{quote(key, safe='')}.txt"
        present = page.read_bytes().decode() if page.exists() else None
        if present not in (old, new):
            raise EffectConflict(f"{page} was changed by someone else.")
        if new is None:
            page.unlink(missing_ok=True)
        else:
            self.path.mkdir(parents=True, exist_ok=True)
            draft = page.with_suffix(".draft")
            draft.write_bytes(new.encode())
            draft.replace(page)
        return str(page)


class Outbox:
    """Stands for a mail server: what it was given cannot be taken back."""

    def __init__(self, path: str) -> None:
        self.path = Path(path)

    def apply(self, key: str, old: str | None, new: str | None, idempotency_key: str) -> None:
        with self.path.open("a", encoding="utf-8") as outbox:
            print(new, file=outbox)


site = Pipeline("site")
site.input("notes", dict[str, str], default={})
# A resource with a default needs nothing from `open`, so the command line can use it.
site.resource("folder", Folder, default=Folder("site"))
site.resource("outbox", Outbox, default=Outbox("outbox.txt"))


@site.node(effect="folder")
def pages(notes: dict[str, str]) -> dict[str, str]:
    return {name: f"{name.title()}\n\n{text}\n" for name, text in notes.items()}


@site.node(effect="outbox", approval=True)
def announcements(pages: dict[str, str]) -> dict[str, str]:
    return {name: f"There is a new page on {name}." for name in pages}
