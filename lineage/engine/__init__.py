"""Replay: what an edit reaches, what can be reused, and running the rest."""
