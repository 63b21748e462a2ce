"""A long run of seeded edits on each system, with an oracle that counts what is stale or needless."""

from benchmarks.consistency.compare import command

__all__ = ["command"]
