"""Many records are stored in pages, so that a run which needs a few of them reads only those."""

from __future__ import annotations

from collections.abc import Callable
from zlib import crc32

from lineage.data.encoding import to_json
from lineage.store.records import PAGES, Changes, Record, hidden_name
from lineage.store.state import State

Sections = dict[str, list[str]]
"""The digests of pages. A large collection's items have their own section, and the rest share one."""

_NAME = hidden_name(PAGES, "")
_MOST_UNPAGED, _PER_PAGE = 512, 96
_SHARED = ""


def _section(name: str) -> str:
    return name[: name.find("[") + 1]


def _page(name: str, count: int) -> int:
    return crc32(name.encode("utf-8", "surrogatepass")) % count


def in_pages(changes: Changes, add: Callable[[bytes], str]) -> tuple[Changes, list[str]]:
    """What is stored in their place, and the pages that it lists. `add` stores a blob."""
    if len(changes) <= _MOST_UNPAGED:
        return changes, []
    names: dict[str, list[str]] = {_SHARED: []}
    for name in changes:
        names.setdefault(_section(name), []).append(name)
    for section in [section for section, each in names.items() if section and len(each) < _PER_PAGE]:
        names[_SHARED] += names.pop(section)
    sections: Sections = {}
    for section, each in names.items():
        # A power of two, so that the next snapshot has most of its pages in common with this one.
        count = 1 << (len(each) // _PER_PAGE).bit_length()
        pages: list[Changes] = [{} for _ in range(count)]
        for name in each:
            pages[_page(name, count)][name] = changes[name]
        sections[section] = [add(to_json(page)) for page in pages]
    return {_NAME: Record(PAGES, extra=[len(changes), sections])}, _digests(sections)


def take_pages(
    stored: Changes, load: Callable[[list[str]], Changes], older: Callable[[], State]
) -> Paged | None:
    """The pages that `stored` lists, if any. The listing is taken out of it."""
    listing = stored.pop(_NAME, None)
    return listing and Paged(*listing.extra, load=load, older=older())


def _digests(sections: Sections) -> list[str]:
    return [digest for pages in sections.values() for digest in pages]


class Paged:
    """Changes laid over an older state. Any thread may read."""

    def __init__(
        self, count: int, sections: Sections, *, load: Callable[[list[str]], Changes], older: State
    ) -> None:
        self._count, self._sections, self._load, self._older = count, sections, load, older
        self._records: Changes = {}
        self._unread = dict.fromkeys(_digests(sections))

    def get(self, name: str) -> Record | None:
        if self._unread and name not in self._records:
            pages = self._sections.get(_section(name)) or self._sections[_SHARED]
            if (digest := pages[_page(name, len(pages))]) in self._unread:
                self._read([digest])
        return self._records[name] if name in self._records else self._older.get(name)

    def size(self) -> int:
        return max(self._count, self._older.size())

    def whole(self) -> Changes:
        return self._older.whole() | self.changes()

    def changes(self) -> Changes:
        self._read(list(self._unread))
        return self._records

    def _read(self, digests: list[str]) -> None:
        self._records.update(self._load(digests))
        for digest in digests:
            self._unread.pop(digest, None)
