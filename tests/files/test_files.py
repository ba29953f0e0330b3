import os
import signal
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from annotated import awkward_text, seeded, write_files
from hypothesis import given

from medrel import MedrelError
from medrel.files import (
    atomic_file,
    atomic_folder,
    check_format_version,
    note_id_of,
    private_folder,
    replace_folder,
    safe_file_name,
    scratch_folder,
)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_new_folders_are_private_and_existing_ones_untouched(tmp_path):
    tmp_path.chmod(0o755)
    private_folder(tmp_path / "a" / "b")
    assert [mode(p) for p in (tmp_path, tmp_path / "a", tmp_path / "a/b")] == [0o755, 0o700, 0o700]


def test_a_file_appears_only_when_complete(tmp_path):
    path = tmp_path / "out"
    with atomic_file(path) as file:
        file.write("one\r\n")
        assert not path.exists()
    with pytest.raises(ZeroDivisionError), atomic_file(path) as file:
        file.write(f"two{1 / 0}")
    assert (path.read_bytes(), mode(path)) == (b"one\r\n", 0o600)
    assert list(tmp_path.iterdir()) == [path]


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    with atomic_file(tmp_path / "pipe") as file:
        file.write("x")
    assert os.read(reader, 9) == b"x"
    os.close(reader)


@pytest.mark.parametrize("name", ["new", "."])
def test_a_failed_folder_leaves_nothing(tmp_path, name):
    with pytest.raises(KeyError), atomic_folder(tmp_path / name) as folder:
        (folder / "a").touch()
        raise KeyError
    assert not list(tmp_path.iterdir())
    with atomic_folder(tmp_path / name) as folder:
        (folder / "a").touch()
    assert [path.name for path in (tmp_path / name).iterdir()] == ["a"]
    with pytest.raises(MedrelError, match="not empty"), atomic_folder(tmp_path / name):
        pass


@seeded(100)
@given(awkward_text.map(lambda text: text[:12]))
def test_file_names_are_safe_and_reversible(note_id):
    name = safe_file_name(note_id)
    assert name and name[0] != "." and not set(name) & set("/\\\0\n")
    assert note_id_of(name) == note_id


def test_ordinary_ids_are_unchanged_and_long_ones_stay_distinct():
    for note_id in ("007", "1_9", "note 1.v2", "Müller-3"):
        assert safe_file_name(note_id) == note_id
    first, second = (safe_file_name("é" * 300 + end) for end in "ab")
    assert first != second
    assert len(first.encode()) < 240


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


@pytest.fixture
def windows_renames(monkeypatch):
    """Windows renames onto no existing folder."""

    def strict(rename):
        def renamed(source, target, **options):
            if Path(target).is_dir():
                raise PermissionError(target)
            rename(source, target, **options)

        return renamed

    for name in ("rename", "replace"):
        monkeypatch.setattr(os, name, strict(getattr(os, name)))


@pytest.mark.usefixtures("windows_renames")
@pytest.mark.parametrize(
    ("existing", "kept"), [("replace", {}), ("merge", {"other": "old", "inner/other": "old"})]
)
def test_a_folder_is_replaced_or_merged_only_when_complete(tmp_path, existing, kept):
    old = dict.fromkeys(["a", "other", "inner/a", "inner/other"], "old")
    new = dict.fromkeys(["a", "inner/a"], "new")
    out = write_files(tmp_path / "out", old)
    with pytest.raises(KeyError), atomic_folder(out, existing) as folder:
        write_files(folder, new)
        raise KeyError
    assert contents(out) == old
    with atomic_folder(out, existing) as folder:
        write_files(folder, new)
    assert contents(out) == new | kept
    assert list(tmp_path.iterdir()) == [out]


@pytest.mark.usefixtures("windows_renames")
def test_an_existing_empty_folder_is_filled_under_windows_rules(tmp_path):
    one, two = private_folder(tmp_path / "one"), private_folder(tmp_path / "two")
    with atomic_folder(one) as folder:
        write_files(folder, {"a": "new"})
    replace_folder(write_files(tmp_path / "staged", {"a": "new"}), two)
    assert contents(tmp_path) == {"one/a": "new", "two/a": "new"}


def test_the_file_that_marks_a_folder_complete_arrives_last(tmp_path, monkeypatch):
    arrived = []
    monkeypatch.setattr(os, "replace", lambda _, target: arrived.append(Path(target).name))
    with atomic_folder(tmp_path, "merge", last=["c", "a"]) as folder:
        write_files(folder, dict.fromkeys("abcd", ""))
    assert arrived[2:] == ["c", "a"]


def test_what_appears_during_the_writing_is_not_replaced(tmp_path):
    with pytest.raises(MedrelError, match="not empty"), atomic_folder(tmp_path / "out"):
        write_files(tmp_path, {"out/theirs": "kept"})
    assert contents(tmp_path) == {"out/theirs": "kept"}


KILLED_WRITERS = """
import os, signal
from medrel.files import *

with atomic_file("file") as file, atomic_folder("new") as new, atomic_folder("empty") as empty:
    with scratch_folder() as scratch:
        print("Zorvex", file=file, flush=True)
        for folder in (new, empty, scratch):
            (folder / "note").write_text("Zorvex")
        os.kill(os.getpid(), signal.SIGKILL)
"""


def test_the_next_run_removes_what_a_killed_writer_left(tmp_path, monkeypatch):
    temporary, empty = private_folder(tmp_path / "tmp"), private_folder(tmp_path / "empty")
    env = os.environ | {"TMPDIR": str(temporary), "PYTHONPATH": str(Path(__file__).parents[2])}
    killed = subprocess.run([sys.executable, "-c", KILLED_WRITERS], cwd=tmp_path, env=env)
    assert killed.returncode == -signal.SIGKILL
    assert sum("Zorvex" in text for text in contents(tmp_path).values()) == 4
    write_files(tmp_path, {".partial-k3j_9x0a": "Zorvex", ".partial-mine": "kept"})
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    with atomic_file(tmp_path / "file"), atomic_folder(empty), scratch_folder():
        pass
    assert contents(tmp_path) == {".partial-mine": "kept", "file": ""}
    assert not [*temporary.iterdir(), *empty.iterdir()]


def test_writers_at_once_leave_each_other_alone(tmp_path):
    def write(name):
        with atomic_file(tmp_path / name) as file:
            file.write(name)

    names = list(map(str, range(100)))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, names))
    assert contents(tmp_path) == {name: name for name in names}


@pytest.mark.parametrize(
    ("found", "message"), [(3, "Upgrade"), ("1", "damaged"), (None, "damaged")]
)
def test_only_known_format_versions_pass(found, message):
    check_format_version(2, 2, "it")
    with pytest.raises(MedrelError, match=message):
        check_format_version(found, 2, "it")
