"""Replay against a full rerun, for any pipeline and list of edits. Behind `lineage churn`; not public."""
