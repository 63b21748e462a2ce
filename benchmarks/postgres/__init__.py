"""Several servers on one PostgreSQL, and what a turn asks of it."""

from benchmarks.postgres.compare import command

__all__ = ["command"]
