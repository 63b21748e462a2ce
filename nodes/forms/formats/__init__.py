"""The kinds of file and class that a form is loaded from."""
