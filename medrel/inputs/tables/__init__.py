"""Exports with a note per row: a module per file format, and `reader`, which makes them notes."""
