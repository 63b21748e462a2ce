"""The inspector's files, served as they are."""
