"""Any input gives consistent documents or a MedrelError."""

import io
import json
import tarfile
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
from annotated import ANN, MADE_XML, NOTE, STUDIO_NOTE, TEXT, seeded, write_files
from hypothesis import given
from hypothesis import strategies as st

from medrel import MedrelError
from medrel.formats import FORMATS, Origin, archives, read_documents, read_origin, write_documents
from medrel.schema import Schema

TOOLS = Path(__file__).parent / "files"
FILES = {"set/n1.txt": TEXT, "set/n1.ann": ANN}
SPLICES = [b"", b"\n", b"\t", b" ", b"0", b"-1", b"99", b"9" * 5000, b"\xff", b"\0", b'"', b"T1"]
SPLICES += [b"<", b"&a;", b"<passage/>", b"<text>", b";", b"null", b"\\ud800", b"\xef\xbb\xbf"]
JSON_VALUES = [None, True, -1, 0, 2.5, 10**30, float("nan"), "", "T1", "\ud800", [], [[]], {}]


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def tarred(files, mode="w", **attributes):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content.encode())
            for key, value in attributes.items():
                setattr(member, key, value)
            archive.addfile(member, io.BytesIO(content.encode()))
    return buffer.getvalue()


def written(name, format):
    with tempfile.TemporaryDirectory() as folder:
        write_documents(
            [STUDIO_NOTE], Path(folder, name), format, origin=Origin(Schema.infer([STUDIO_NOTE]))
        )
        return Path(folder, name).read_bytes()


def read_file(folder, name, content):
    return list(read_documents(write_files(folder, {name: content}) / name))


def check_reading(name, content):
    with tempfile.TemporaryDirectory() as temporary:
        folder = write_files(Path(temporary), {"n1.txt": TEXT, "corpus/1_9": TEXT})
        notes = []
        with suppress(MedrelError):
            notes = read_file(folder, name, content)
        for note in notes:
            ids = note.entities_by_id()
            assert len(ids) == len(note.entities)
            assert all(e.spans for e in note.entities)
            assert all(0 <= a < b <= len(note.text) for e in note.entities for a, b in e.spans)
            assert all(r.head in ids and r.tail in ids for r in note.relations)
        with suppress(MedrelError):
            read_origin(folder / name)
        for format in FORMATS if notes else ():
            write_documents(notes, folder / format, format)
            assert len(list(read_documents(folder / format))) == len(notes)


SAMPLES = {
    "n1.ann": ANN.encode()
    + b"E1\tDrug:T1 X:T2\nA1\tstatus E1 past\n"
    + b'#1\tAnnotatorNotes T3\tmedrel {"spans": [[22, 31]]}\n',
    "annotations/1_9.bioc.xml": MADE_XML.encode(),
    "c.xml": written("c.xml", "bioc"),
    "c.json": written("c.json", "bioc"),
    "c.jsonl": written("c.jsonl", "jsonl"),
    "studio.json": json.dumps(
        json.loads((TOOLS / "label-studio-export.json").read_text())[:1]
    ).encode(),
    "doccano.jsonl": (TOOLS / "doccano-relations/all.jsonl").read_bytes(),
    "prodigy.jsonl": (TOOLS / "prodigy-jsonl/db-out.jsonl").read_bytes(),
    "inception.xml": (TOOLS / "inception-bioc-labels/note.xml").read_bytes(),
    "c.zip": zipped(FILES),
    "c.tar": tarred(FILES)[:2560],
    "c.tar.xz": tarred(FILES, "w:xz"),
}


@pytest.mark.parametrize("name", SAMPLES)
@seeded(30)
@given(st.randoms(use_true_random=True))
def test_damaged_files(name, random):
    content = SAMPLES[name]
    for _ in range(random.randint(1, 2)):
        start, splice = random.randrange(len(content) + 1), random.choice(SPLICES)
        content = content[:start] + splice + content[start + random.choice([0, 1, len(splice)]) :]
    check_reading(name, content)


@pytest.mark.parametrize("name", [name for name in SAMPLES if ".json" in name])
@seeded(60)
@given(st.randoms(use_true_random=True))
def test_json_of_the_wrong_shape(name, random):
    def places(value):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            if isinstance(value[key], dict | list):
                yield from places(value[key])

    record = json.loads(SAMPLES[name])
    parent, key = random.choice(list(places(record)))
    parent[key] = random.choice(JSON_VALUES)
    check_reading(name, json.dumps(record))


def test_xml_entities_are_refused_and_a_dtd_is_not_opened(tmp_path):
    secret = write_files(tmp_path, {"secret": "hidden", "d.dtd": '<!ENTITY e "hidden">'}) / "secret"
    body = "<collection><document><passage><offset>0</offset><text>{}</text></passage></document>"
    body += "</collection>"
    growing = "".join(f'<!ENTITY e{n} "{f"&e{n + 1};" * 10}">' for n in range(9))
    for doctype in (
        f'[<!ENTITY e9 "x">{growing}<!ENTITY e "&e0;">]',
        f'[<!ENTITY e SYSTEM "{secret.as_uri()}">]',
        f'[<!ENTITY % p SYSTEM "{tmp_path}/d.dtd">%p;]',
        f'SYSTEM "{tmp_path}/d.dtd"',
    ):
        with pytest.raises(MedrelError, match="XML entity"):
            read_file(tmp_path, "c.xml", f"<!DOCTYPE collection {doctype}>" + body.format("&e;"))
    plain = '<!DOCTYPE collection SYSTEM "absent.dtd">' + body.format("a &amp; b")
    assert read_file(tmp_path, "c.xml", plain)[0].text == "a & b"


@pytest.mark.parametrize("name", ["c.xml", "c.json", "c.jsonl"])
def test_deep_nesting(tmp_path, name):
    xml = "<collection><document>" + "<passage>" * 100_000
    with pytest.raises(MedrelError, match="deep"):
        read_file(tmp_path, name, xml if name == "c.xml" else '{"documents":' + "[" * 100_000 + "}")


@pytest.mark.parametrize("pack", [zipped, tarred, lambda files: tarred(files, "w:gz")])
def test_archives_read_by_content_and_leave_nothing_behind(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    content = pack(FILES | {"__MACOSX/set/._n1.ann": "?"})
    assert read_file(tmp_path, "download", content) == [NOTE]
    assert [path.name for path in tmp_path.iterdir()] == ["download"]


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize("member", ["../../out.txt", "a\\..\\..\\out.txt", "{}/out.txt", "C:x"])
def test_members_cannot_point_outside(tmp_path, monkeypatch, pack, member):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(MedrelError, match="points outside"):
        read_file(tmp_path, "c", pack({member.format(tmp_path): "x"}))
    assert [path.name for path in tmp_path.iterdir()] == ["c"]


@pytest.mark.parametrize("type", [tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE])
def test_links_and_devices_are_refused(tmp_path, type):
    with pytest.raises(MedrelError, match="not a file"):
        read_file(tmp_path, "c.tar", tarred({"n.txt": ""}, type=type, linkname="../x"))


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize("limit", ["MAX_UNPACKED_BYTES", "MAX_MEMBERS"])
def test_archive_limits(tmp_path, monkeypatch, pack, limit):
    monkeypatch.setattr(archives, limit, 1)
    with pytest.raises(MedrelError, match="past the limit"):
        read_file(tmp_path, "c", pack(FILES))


@pytest.mark.parametrize(
    "content",
    [tarred(FILES)[:1024], tarred(FILES, pax_headers={"comment": "x" * 100_000})],
    ids=["cut between members", "oversized header"],
)
def test_a_damaged_tar_is_not_read_in_part(tmp_path, content):
    with pytest.raises(MedrelError, match="damaged"):
        read_file(tmp_path, "c.tar", content)


def test_a_loop_of_links_is_read_once(tmp_path):
    (write_files(tmp_path, FILES) / "set" / "loop").symlink_to(tmp_path)
    assert list(read_documents(tmp_path)) == [NOTE]
