"""Bringing the outside world in line with what a run declares."""
