"""Many conversations at once, against a real `lineage serve`."""

from benchmarks.serving.compare import command

__all__ = ["command"]
