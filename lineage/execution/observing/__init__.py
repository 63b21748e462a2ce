"""Watching a running node: the functions that it enters, and the files and variables that it reads."""
