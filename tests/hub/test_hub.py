import base64
import errno
import json
import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
import tarfile
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from annotated import write_files

from medrel import Document, MedrelError, cli, hub
from medrel.hub import checksums
from medrel.inference.joint.runtime import GRAPHS
from medrel.inference.loading import load_model

ROOT = Path(__file__).parents[2]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "hub"


@pytest.fixture
def files(tmp_path):
    def make(version):
        contents = {"README.md": f"card {version}", "data/weights.bin": f"weights {version}"}
        source = write_files(tmp_path / f"source-{version}", contents | {"secret.txt": "a note"})
        return {name: source / name for name in contents}

    return make


def contents(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in found}


def whole(version):
    return {"README.md": f"card {version}", "data/weights.bin": f"weights {version}"}


def modes(folder):
    paths = (path for path in folder.rglob("*") if not path.is_symlink())
    return {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in paths}


@pytest.mark.parametrize("name", ["tagger", "team/tagger-1.0"])
def test_a_push_holds_only_its_files_and_keeps_earlier_revisions(folder, files, name):
    assert hub.push(files(1), "models", name, folder) == str(folder / "models" / name)
    being_read = hub.resolve(name, "models", folder)
    hub.push(files(2), "models", name, folder)
    assert contents(being_read) == whole(1)
    moved = folder.rename(folder.with_name("moved"))
    assert contents(moved / "models" / name) == whole(2)
    assert contents(hub.resolve(name, "models", moved)) == whole(2)
    assert contents(hub.resolve(f"{name}@1", "models", moved)) == whole(1)
    with pytest.raises(MedrelError, match="It has 1, 2"):
        hub.resolve(f"{name}@3", "models", moved)
    assert hub.resolve(name, "datasets", moved) is None


def test_a_folder_wins_over_a_hub_name(folder, files, tmp_path, monkeypatch):
    hub.push(files(1), "models", "tagger", folder)
    monkeypatch.chdir(write_files(tmp_path, {"tagger/mine": ""}))
    assert hub.resolve("tagger", "models", folder) == Path("tagger")


def test_the_hub_is_the_option_or_the_variable_or_the_data_directory(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("MEDREL_HUB", str(tmp_path / "variable"))
    assert hub.hub_folder(tmp_path / "option") == tmp_path / "option"
    assert hub.hub_folder() == tmp_path / "variable"
    monkeypatch.delenv("MEDREL_HUB")
    assert hub.hub_folder() == tmp_path / "medrel/hub"


@pytest.mark.parametrize(
    "name", ["", "../x", "a/../../x", "/absent", "a/b/c", ".x", "a@1x", "a\\b", "a\n", "x" * 200]
)
def test_a_name_cannot_point_elsewhere(folder, files, name):
    with pytest.raises(MedrelError, match="not a hub name"):
        hub.push(files(1), "models", name, folder)
    assert hub.resolve(name, "models", folder) is None
    assert not folder.exists()


def test_a_file_cannot_lie_outside_its_revision(folder, files):
    with pytest.raises(MedrelError, match="outside"):
        hub.push({"../x": files(1)["README.md"]}, "models", "tagger", folder)


def test_a_name_cannot_also_be_a_team(folder, files):
    for first, second in (("a", "a/b"), ("c/d", "c")):
        hub.push(files(1), "models", first, folder)
        with pytest.raises(MedrelError, match="already"):
            hub.push(files(2), "models", second, folder)
        assert contents(hub.resolve(first, "models", folder)) == whole(1)


def test_a_new_hub_is_private(folder, files):
    hub.push(files(1), "models", "team/tagger", folder)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert modes(folder) == {(True, 0o700), (False, 0o600)}


@pytest.mark.parametrize(
    ("mode", "folders", "plain"), [(0o2770, 0o2770, 0o660), (0o755, 0o750, 0o640)]
)
def test_an_existing_folder_passes_on_its_group_access(folder, files, mode, folders, plain):
    folder.mkdir()
    group = 4242 if os.geteuid() == 0 else max(os.getgroups(), default=os.getegid())
    os.chown(folder, -1, group)
    folder.chmod(mode)
    hub.push(files(1), "models", "team/tagger", folder)
    assert modes(folder) == {(True, folders), (False, plain)}
    assert {path.stat().st_gid for path in folder.rglob("*")} == {group}


def test_sharing_a_hub_later_opens_the_way_to_new_pushes_only(folder, files):
    hub.push(files(1), "models", "tagger", folder)
    folder.chmod(0o750)
    hub.push(files(2), "models", "tagger", folder)
    latest = hub.resolve("tagger", "models", folder)
    assert all(p.stat().st_mode & 0o050 for p in (latest, *latest.parents[:2], folder / "models"))
    assert not hub.resolve("tagger@1", "models", folder).stat().st_mode & 0o077


def test_pushes_at_once_each_get_a_whole_revision(folder, files):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda f: hub.push(f, "models", "m", folder), map(files, range(16))))
    found = [contents(hub.resolve(f"m@{n}", "models", folder)) for n in range(1, 17)]
    assert all(whole(version) in found for version in range(16))
    assert contents(folder / "models/m") == found[-1]


KILLED_PUSH = """
import os, signal, sys
from pathlib import Path
from medrel import hub

event, count, source, folder = sys.argv[1:]
seen = []
def die(name, _):
    if name == event:
        seen.append(name)
        if len(seen) == int(count):
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(die)
hub.push({n: Path(source, n) for n in ("README.md", "data/weights.bin")}, "models", "m", folder)
"""


@pytest.mark.parametrize("step", [("shutil.copyfile", "2"), ("os.rename", "1"), ("os.rename", "2")])
def test_a_killed_push_damages_nothing(folder, files, step):
    hub.push(files(1), "models", "m", folder)
    command = [sys.executable, "-c", KILLED_PUSH, *step, files(2)["README.md"].parent, folder]
    assert subprocess.run(command, cwd=ROOT).returncode == -signal.SIGKILL
    assert contents(folder / "models/m") == whole(1)
    (leftover,) = folder.glob(".push-*")
    assert stat.S_IMODE(leftover.stat().st_mode) == 0o700
    hub.push(files(3), "models", "m", folder)
    assert contents(folder / "models/m") == whole(3)
    assert not leftover.exists()


def test_a_newer_hub_is_refused(folder, files):
    write_files(folder, {"hub.json": '{"format_version": 2}'})
    with pytest.raises(MedrelError, match="newer release"):
        hub.push(files(1), "models", "m", folder)
    with pytest.raises(MedrelError, match="newer release"):
        hub.resolve("m", "models", folder)


def test_list_shows_names_kinds_and_revisions(folder, files, capsys):
    command = ["hub", "list", "--hub_dir", str(folder)]
    assert cli.main(command) == 0
    assert "holds nothing yet" in capsys.readouterr().out
    for kind, name in (("models", "m"), ("models", "m"), ("datasets", "team/notes")):
        hub.push(files(1), kind, name, folder)
    cli.main(command)
    rows = [line.split()[:3] for line in capsys.readouterr().out.splitlines() if "@" in line]
    assert rows == [["m@2", "model", "2"], ["team/notes@1", "dataset", "1"]]


@pytest.mark.parametrize("name", ["m", "team/m-1.0"])
def test_a_deleted_revisions_number_is_never_used_again(folder, files, name):
    for version in (1, 2):
        hub.push(files(version), "models", name, folder)
    shutil.rmtree(folder / f"revisions/models/{name}@2")
    with pytest.raises(MedrelError, match=f"was deleted.*such as {name}@1"):
        hub.resolve(name, "models", folder)
    assert [entry.current for entry in hub.list_entries(folder)] == [f"{name}@1"]
    for part in ("revisions", "models"):
        shutil.rmtree(folder / part)
    hub.push(files(3), "models", name, folder)
    assert hub.list_entries(folder)[0].revisions == [3]


def test_nor_is_the_number_of_one_pushed_before_there_were_checksums(folder, files):
    hub.push(files(1), "models", "m", folder)
    shutil.rmtree(folder / "checksums")
    shutil.rmtree(hub.resolve("m", "models", folder))
    hub.push(files(2), "models", "m", folder)
    assert hub.list_entries(folder)[0].revisions == [2]


@pytest.mark.parametrize("name", ["m", "m@2", "{hub}/models/m", "{hub}/revisions/models/m@2"])
def test_a_damaged_revision_is_refused_but_an_edited_card_is_not(folder, files, name):
    for version in (1, 2):
        hub.push(files(version), "models", "m", folder)
    name = name.format(hub=folder)
    (folder / "models/m/README.md").write_text("edited")
    weights = hub.resolve(name, "models", folder) / "data/weights.bin"
    before = weights.stat()
    weights.write_bytes(b"weig\0\0\0\0\0")
    os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert weights.stat().st_size == before.st_size
    with pytest.raises(MedrelError, match=r"weights\.bin is missing or damaged"):
        hub.resolve(name, "models", folder)
    assert contents(hub.resolve("m@1", "models", folder)) == whole(1)


def test_a_settled_file_is_read_once_until_it_changes(tmp_path, monkeypatch):
    path, reads, crc32 = tmp_path / "weights", [], zlib.crc32
    monkeypatch.setattr(zlib, "crc32", lambda *given: reads.append(given) or crc32(*given))
    monkeypatch.setattr(checksums, "_SETTLED_SECONDS", -1)
    for content in (b"one", b"other"):
        path.write_bytes(content)
        assert checksums.checksum(path) == checksums.checksum(path) == crc32(content)
    assert len(reads) == 2


@pytest.fixture
def model(tmp_path):
    """A stored ONNX export, in a folder that also holds what a run and its user leave."""
    with tarfile.open(ROOT / "tests/fixtures/export-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    others = ["predictions/a.txt", "checkpoint-1/model.safetensors", "training_args.bin"]
    others += ["notes.jsonl", "export.json", "vocabulary notes.txt", "all_results.json"]
    return write_files(tmp_path / "transformer", dict.fromkeys(others, "private"))


def push(model, folder):
    assert cli.main(["hub", "push", str(model), "team/m", "--hub_dir", str(folder)]) == 0
    return {path.name for path in (folder / "models/team/m").iterdir()}


def test_the_push_command_takes_only_the_models_own_files(model, folder):
    own = {"README.md", "config.json", "model.safetensors", "encoder.onnx"}
    assert push(model, folder) == own | {"tokenizer.json", "tokenizer_config.json"}


def test_a_pushed_joint_model_has_its_graphs_and_is_refused_once_damaged(folder):
    assert push("starter", folder) > {f"{name}.onnx" for name in GRAPHS}
    note = Document("n", "Started lisinopril 10 mg daily.")
    pushed, original = (load_model(m, device="cpu", hub_dir=folder) for m in ("team/m", "starter"))
    assert list(pushed.annotate([note])) == list(original.annotate([note])) != [note]
    weights = folder / "models/team/m/model.safetensors"
    half = weights.stat().st_size // 2
    with weights.open("r+b") as file:
        file.seek(half)
        file.write(bytes(half))
    with pytest.raises(MedrelError, match="not the file that was pushed"):
        load_model("team/m", device="cpu", hub_dir=folder)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config.json", None, "not a trained medrel model"),
        ("config.json", "{", "config.json is damaged"),
        ("encoder.onnx", None, "lacks encoder.onnx"),
        ("tokenizer.json", None, "lacks tokenizer.json"),
        ("model.safetensors", "cut", "model.safetensors is damaged"),
    ],
)
def test_an_incomplete_model_is_not_pushed(model, folder, capsys, name, content, message):
    (model / name).write_text(content) if content else (model / name).unlink()
    with pytest.raises(SystemExit, match="2"):
        push(model, folder)
    assert message in capsys.readouterr().err
    assert not folder.exists()


def test_a_push_that_cannot_succeed_is_refused_beforehand(folder, monkeypatch):
    def no_links(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    hub.check_push("m", folder)
    with pytest.raises(MedrelError, match="server's address"):
        hub.check_push("m", folder, "hub.example")
    monkeypatch.setattr(os, "symlink", no_links)
    with pytest.raises(MedrelError, match="symbolic links: Operation not permitted"):
        hub.check_push("m", folder)
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(MedrelError, match="Windows"):
        hub.check_push("m", folder)
    assert not list(folder.iterdir())


class StandIn(BaseHTTPRequestHandler):
    """The part of the Hub's API that a push uses. Files ending in .bin go through Git LFS."""

    def do_GET(self):
        siblings = [{"rfilename": name} for name in self.server.files]
        self.answer(id="team/m", private=self.server.private, siblings=siblings, sha="a" * 40)

    def do_PUT(self):
        self.server.blobs[self.path.rpartition("/")[2]] = self.body()
        self.answer()

    def do_POST(self):
        server, body = self.server, self.body()
        server.tokens.add(self.headers["Authorization"])
        if self.path == "/api/repos/create":
            server.created = json.loads(body)
            prefix = "datasets/" * (server.created.get("type") == "dataset")
            self.answer(url=f"{server.url}/{prefix}team/m")
        elif "/preupload/" in self.path:
            paths = [file["path"] for file in json.loads(body)["files"]]
            modes = [server.large if path.endswith(".bin") else "regular" for path in paths]
            self.answer(
                files=[
                    {"path": path, "uploadMode": mode, "shouldIgnore": False}
                    for path, mode in zip(paths, modes, strict=True)
                ]
            )
        elif self.path.endswith("/objects/batch"):
            self.answer(
                objects=[
                    blob | {"actions": {"upload": {"href": f"{server.url}/blobs/{blob['oid']}"}}}
                    for blob in json.loads(body)["objects"]
                ]
            )
        elif "/commit/" in self.path:
            for line in map(json.loads, body.splitlines()):
                value = line["value"]
                if line["key"] == "file":
                    server.files[value["path"]] = base64.b64decode(value["content"]).decode()
                elif line["key"] == "lfsFile":
                    server.files[value["path"]] = server.blobs[value["oid"]].decode()
                elif line["key"] == "deletedFile":
                    del server.files[value["path"]]
            self.answer(commitUrl=f"{server.url}/team/m/commit/{'b' * 40}", commitOid="b" * 40)
        else:
            self.answer()

    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def answer(self, **fields):
        self.server.paths.append(self.path)
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(json.dumps(fields).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Also the only address that may be looked up; `server.asked_for` records every attempt."""
    from huggingface_hub import constants

    stand_in = HTTPServer(("127.0.0.1", 0), StandIn)
    stand_in.url = f"http://127.0.0.1:{stand_in.server_port}"
    stand_in.files, stand_in.blobs, stand_in.private, stand_in.status = {}, {}, True, 200
    stand_in.tokens, stand_in.asked_for, stand_in.paths = set(), set(), []
    stand_in.large = "lfs"
    look_up = socket.getaddrinfo

    def only_the_stand_in(host, port, *args, **kwargs):
        stand_in.asked_for.add((host, port))
        assert (host, port) == stand_in.server_address
        return look_up(host, port, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", only_the_stand_in)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    # The "public Hub" is the stand-in too, under a path that shows who called it.
    monkeypatch.setattr(constants, "ENDPOINT", f"{stand_in.url}/public")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=stand_in.serve_forever, args=(0.01,), daemon=True).start()
    yield stand_in
    stand_in.shutdown()
    stand_in.server_close()


@pytest.mark.parametrize("kind", ["models", "datasets"])
def test_a_named_server_gets_a_private_repository(server, files, folder, kind):
    server.files = {"stale.parquet": "old"}
    where = hub.push(files(1), kind, "team/m", folder, endpoint=server.url, token="ours")
    assert where.startswith(server.url)
    assert server.created.get("private") or server.created["visibility"] == "private"
    assert server.files == whole(1)
    assert server.tokens == {"Bearer ours"}
    assert server.asked_for == {server.server_address}
    assert not any(path.startswith("/public") for path in server.paths)
    assert not folder.exists()


def test_an_existing_public_repository_gets_nothing(server, files):
    server.private = False
    with pytest.raises(MedrelError, match="is public"):
        hub.push(files(1), "models", "team/m", endpoint=server.url, token="ours")
    assert (server.files, server.blobs) == ({}, {})


def test_a_repository_that_takes_only_xet_gets_advice_that_can_work(server, files):
    server.large = "xet"
    with pytest.raises(MedrelError, match=r"only through Xet.*Git LFS") as refusal:
        hub.push(files(1), "models", "team/m", endpoint=server.url, token="ours")
    assert "HF_HUB_DISABLE_XET" not in str(refusal.value)
    assert (server.files, server.blobs) == ({}, {})


def test_a_refusal_is_a_message_without_the_token(server, files):
    server.status = 401
    with pytest.raises(MedrelError, match=r"cannot push team/m.*401") as refusal:
        hub.push(files(1), "models", "team/m", endpoint=server.url, token="hf_secret")
    assert "hf_secret" not in str(refusal.value)


def test_no_token_or_variable_sends_a_push_to_a_server(server, files, folder, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_token")
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    hub.push(files(1), "models", "team/m", folder, token="hf_token")
    assert contents(folder / "models/team/m") == whole(1)
    assert not server.asked_for
