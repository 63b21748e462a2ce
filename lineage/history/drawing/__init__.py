"""A graph as data, text diagrams and a picture. A `Run` draws itself, so this is part of the kernel."""
