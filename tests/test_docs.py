"""Every `bash` and `python` block of the manual runs as typed. `sh` and `py` blocks need real
corpora or long training, so for those only the flags are checked."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("metrics/*/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [(language, code) for language, code in found if language in languages]


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if blocks(p, "bash", "python")],
    ids=lambda p: str(p.relative_to(ROOT)),
)
def test_examples_run(page, trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    examples = blocks(page, "bash", "python")
    # The manual calls a user's trained models `tagger` and `linker`.
    for name, architecture in (("tagger", "transformer"), ("linker", "shared")):
        if any(name in code for _, code in examples):
            Path(name).symlink_to(trained(architecture))
    names = {}
    for language, code in examples:
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            done = subprocess.run(["bash", "-euc", code], capture_output=True, text=True)
            assert done.returncode == 0, code + done.stderr


@each_page
def test_links_resolve(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


@each_page
def test_flags_exist(page):
    from transformers import TrainingArguments

    scripts = [*ROOT.glob("run_*.py"), *ROOT.glob("*/__main__.py"), *ROOT.glob("medrel/**/*.py")]
    source = "".join(path.read_text() for path in scripts)
    known = {*re.findall(r'"--(\w+)', source), *re.findall(r"^    (\w+): .*= flag\(", source, re.M)}
    known |= {*TrainingArguments.__dataclass_fields__, "pair_flags", "shared_flags"}
    for _, code in blocks(page, "sh"):
        for command in code.replace("\\\n", " ").splitlines():
            ours = re.split(r"run_\w+|medrel|data_builders|benchmarks", command, maxsplit=1)[1:]
            assert set(re.findall(r"--(\w+)", "".join(ours))) <= known, command
