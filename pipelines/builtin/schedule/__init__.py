"""The `schedule` assistant: a dialogue whose plan acts on a SQLite database."""
