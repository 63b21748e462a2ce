"""Turning an utterance into commands, with or without a model."""
