"""Loading users' pipelines and forms by name."""
