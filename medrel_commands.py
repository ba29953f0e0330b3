"""The installed training commands. Each says what to install if the `train` extra is missing."""

from importlib import import_module

from medrel.cli.startup import check_training_extra
from medrel.errors import exit_on_error


def run_relation() -> int:
    return _run("medrel-run-relation", "run_relation")


def run_ner() -> int:
    return _run("medrel-run-ner", "run_ner")


def run_study() -> int:
    return _run("medrel-run-study", "run_study")


def build_dataset() -> int:
    return _run("medrel-build-dataset", "data_builders.__main__")


def _run(command: str, module: str) -> int:
    with exit_on_error():
        check_training_extra(command)
    return import_module(module).main() or 0
