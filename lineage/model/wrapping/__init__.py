"""Other people's clients, whose model calls are met at the level of HTTP."""

from lineage.model.wrapping.clients import wrap as wrap
