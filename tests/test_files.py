import os
import stat

import pytest
from annotated import awkward_text, seeded
from hypothesis import given

from medrel import MedrelError
from medrel.files import atomic_file, atomic_folder, note_id_of, private_folder, safe_file_name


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
