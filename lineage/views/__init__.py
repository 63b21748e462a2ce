"""Runs, histories and graphs as plain JSON data, for the command line and the web page. Not public."""
