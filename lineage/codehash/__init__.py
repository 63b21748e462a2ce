"""The code hash: a digest of a function and of everything it reaches."""

from lineage.codehash.hints import resolve_hints
from lineage.codehash.trace import BlindSpot, Trace
from lineage.codehash.tracer import Tracer

__all__ = ["BlindSpot", "Trace", "Tracer", "resolve_hints"]
