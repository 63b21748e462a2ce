"""The names of an embedded store's files, which are no input to a node that lists their folder."""

DATABASE = "cache.db"
CLAIMS = "claims.lock"
MARKER = "lineage-format"
