"""One store for several servers. Needs the extra `postgres`."""
