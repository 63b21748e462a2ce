"""Pipelines over a log: an input stored by entry, as a hash chain, so that one more costs the same at any length.

Not public: `Dialogue` is built on it.
"""
