"""The code hash: a digest of a function and of everything it reaches."""

from lineage.codehash.hints import resolve_hints as resolve_hints
from lineage.codehash.trace import Trace as Trace
from lineage.codehash.tracer import Tracer as Tracer
