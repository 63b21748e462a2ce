"""The kinds of node: plain, fan-out, and those over a log."""
