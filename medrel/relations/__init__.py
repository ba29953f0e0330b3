"""Models that link the entities of a note."""
