"""One module per command: a one-line docstring, `add_arguments(parser)` and `run(args)`.

Each imports heavy libraries inside `run`, so that `--help` answers at once.
"""
