"""Datalog: a parser, a checker, and evaluation by pyrewire."""

from lineage.rules.api import Rules

__all__ = ["Rules"]
