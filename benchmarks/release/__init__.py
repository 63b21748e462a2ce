"""This checkout beside another, such as the last release."""

from benchmarks.release.compare import command

__all__ = ["command"]
