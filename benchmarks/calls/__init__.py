from benchmarks.calls.compare import command

__all__ = ["command"]
