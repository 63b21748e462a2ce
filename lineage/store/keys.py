"""The reuse key, and the chain hash of a log."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from lineage.base.hashing import tagged_hash
from lineage.store.records import Read

EMPTY_CHAIN = tagged_hash("chain")


def reuse_key(node: str, recipe_hash: str, reads: Iterable[Read]) -> str:
    parts = [_structure(node, recipe_hash)]
    for read in reads:
        parts += read.parameter, read.digest
    return tagged_hash("reuse key", *parts)


@lru_cache(maxsize=64)  # a fan-out's items share it
def _structure(node: str, recipe_hash: str) -> str:
    return tagged_hash("structure", node, recipe_hash)


def extend_chain(chain: str, digest: str | None) -> str:
    return tagged_hash("chain", chain, digest or "")
