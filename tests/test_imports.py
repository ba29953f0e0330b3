"""Imports point down, and light commands stay light."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
SCRIPTS = {"run_relation", "run_ner", "run_study", "benchmarks"}


@pytest.mark.parametrize(
    ("files", "above"),
    [
        ("medrel/**/*.py", {*SCRIPTS, "data_builders", "sampling", "metrics"}),
        ("sampling.py", {*SCRIPTS, "data_builders", "metrics"}),
        ("data_builders/**/*.py", {*SCRIPTS, "metrics"}),
    ],
)
def test_imports_point_down(files, above):
    imported = set()
    for path in ROOT.glob(files):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    assert "medrel" in imported
    assert not imported & above


def test_prediction_imports_no_training_library(trained):
    code = (
        "import sys\nfrom medrel import Extractor\n"
        "Extractor.from_pretrained(*sys.argv[1:])('Take aspirin daily.')\n"
        "print({'torch', 'datasets', 'evaluate', 'transformers.trainer'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, trained("transformer"), trained("shared")]
    assert subprocess.check_output(command, cwd=ROOT, text=True).strip() == "{'torch'}"
