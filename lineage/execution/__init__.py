"""Running one node, without touching the store."""
