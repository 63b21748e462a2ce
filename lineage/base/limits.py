"""Sizes past which lineage refuses, quickly, instead of running out of memory or stack."""

MAX_ARTIFACT_BYTES = 64 * 1024 * 1024
ARTIFACT_LIMIT = "64 MiB"
MAX_NESTING = 100
MAX_NODES = 1_000_000
