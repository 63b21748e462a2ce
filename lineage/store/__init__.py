"""Where artifacts, results and histories are kept."""
