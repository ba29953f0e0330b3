"""Exports with one note per row: a module per file format, and `reader`, which they share."""
