"""Rebuilds the starter model from a folder of corpora: `python -m starter_recipe --help`."""
