"""Models that find the mentions in a note."""
