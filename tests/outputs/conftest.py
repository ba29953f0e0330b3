import pytest


@pytest.fixture
def own_folder(tmp_path, monkeypatch):
    """Work in an empty folder, which also takes any vocabulary's index."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
