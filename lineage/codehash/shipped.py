"""How lineage's own steps and types count in hashes: by name and revision, so an upgrade replays nothing.

When a function or class of `nodes`, `rules` or `schedule` comes to give other results, raise its revision
and those of the shipped steps that call it. `tests/promises/test_revisions.py` fails until you do.
"""

# These two are part of every stored hash that names a shipped step or type. Never change them.
STEPS = "lineage.nodes fb029a4f57374e80458b35dd1d34cbf71a1d386fa3581707ed33ea589b369063"
SCHEDULE = "lineage.nodes 5b38e5b1bb067d2038d145e24f549bf5ea59a32c0ebe1073b50f1bf1d0194853"

REVISIONS: dict[str, int] = {
    "accumulate": 1,
    "ask": 1,
    "completeness": 1,
    "gather": 1,
    "parse": 1,
    "question": 1,
    "read": 1,
    "status_of": 1,
}
"""By the name of a top-level function or class. One that is not listed is as first released."""


def is_shipped(library: str | None) -> bool:
    return library in (STEPS, SCHEDULE)


def revisions_of(library: str | None, *names: str) -> str:
    """What to append to the hash of a library's dotted names. Empty unless one has been revised."""
    parts = [part for name in names for part in name.split(".")] if is_shipped(library) else []
    return "".join(f" {part}@{REVISIONS[part]}" for part in parts if part in REVISIONS)
