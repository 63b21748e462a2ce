"""Running a node on an executor's worker."""
