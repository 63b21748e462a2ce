"""The pipelines that come with lineage."""
