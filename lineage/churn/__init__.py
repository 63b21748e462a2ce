"""Experiments on any pipeline: replay against a full rerun, and variants against each other."""
