"""A note as a model reads it: its clean view, tokens, words, sentences and windows."""
