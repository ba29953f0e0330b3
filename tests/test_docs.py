"""Every `bash` and `python` block of the manual runs as typed. `sh` and `py` blocks need real
corpora or long training, so for those only the flags are checked."""

import os
import re
import subprocess
import sys
from contextlib import redirect_stdout
from functools import cache
from importlib import import_module
from io import StringIO
from pathlib import Path
from unittest.mock import patch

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


COMMAND = re.compile(
    r"(?<![\w/.-])(?:medrel (?P<subcommand>hub \w+|\w+)|(?:medrel-)?(?P<script>run[_-]\w+)"
    r"|-m (?P<module>data_builders|benchmarks(?:\.\w+)?|starter_recipe))(?P<flags>.*)"
)


@cache
def flags_of(module, *words):
    """The flags in a command's own help."""
    module = import_module(module)
    argv = patch.object(sys, "argv", ["command", *words, "--help"])
    with argv, redirect_stdout(StringIO()) as printed, pytest.raises(SystemExit):
        module.main()
    return set(re.findall(r"(?:^  |, )--(\w+)", printed.getvalue(), re.MULTILINE))


def unknown_flags(command):
    if not (found := COMMAND.search(command)):
        return set()
    if found["subcommand"]:
        known = flags_of("medrel.cli", *found["subcommand"].split())
    elif found["script"]:
        known = flags_of(found["script"].replace("-", "_"))
        if "study" in found["script"]:  # It passes other flags on to its runs.
            known = known | flags_of("run_relation")
    else:
        known = flags_of(found["module"] + ".__main__" * ("." not in found["module"]))
    # Quoted flags are passed on to another script.
    return set(re.findall(r"--(\w+)", re.sub(r'".*?"|#.*', "", found["flags"]))) - known


@each_page
def test_flags_belong_to_their_command(page):
    for _, code in blocks(page, "sh"):
        for command in code.replace("\\\n", " ").splitlines():
            assert not unknown_flags(command), command


def test_a_flag_on_the_wrong_command_is_noticed():
    assert unknown_flags("medrel score gold found --out x --json") == {"out"}
    assert unknown_flags("accelerate launch run_ner.py --dataset made --sampler edge") == {
        "sampler"
    }
