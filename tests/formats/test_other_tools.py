"""Files as other annotation tools and public corpora have them."""

import json
from pathlib import Path

import pytest
from annotated import ANN, NOTE, TEXT, write_files

from medrel import MedrelError
from medrel.formats import detect_format, read_documents

FILES = Path(__file__).parent / "files"
MENTIONS = [("Drug", "Zorvex"), ("Strength", "20 mg"), ("ADE", "dry cough")]
LINKS = [("Strength-Drug", "20 mg", "Zorvex"), ("ADE-Drug", "dry cough", "Zorvex")]


def findings(note):
    words = {entity.id: note.text_of(entity) for entity in note.entities}
    assert not any(entity.mismatched for entity in note.entities)
    return (
        [(entity.type, words[entity.id]) for entity in note.entities],
        [(link.type, words[link.head], words[link.tail]) for link in note.relations],
    )


def read(folder, files, part="."):
    return list(read_documents(write_files(folder, files) / part))


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize(
    ("name", "format", "links"),
    [
        ("label-studio-json", "label-studio", LINKS),
        ("doccano-relations", "doccano", LINKS),
        ("doccano-spans", "doccano", []),
        ("prodigy-jsonl", "prodigy", LINKS),
        ("pubtator3-json", "bioc", []),
        ("inception-bioc-offsets", "bioc", LINKS),
        ("inception-bioc-labels", "bioc", LINKS),
        ("inception-brat-labels", "brat", LINKS),
        ("brat-sibling-folders", "brat", LINKS),
        ("brat-line-without-span", "brat", LINKS),
        ("brat-event-arguments", "brat", [(t.partition("-")[0], *ends) for t, *ends in LINKS]),
    ],
)
def test_each_tools_file_gives_the_same_findings(name, format, links):
    file = min(path for path in (FILES / name).rglob("*.*") if path.suffix != ".txt")
    for source in (FILES / name, file):
        assert detect_format(source) == format
        for stated in (None, format):
            (note,) = read_documents(source, stated)
            assert findings(note) == (MENTIONS, links)
            assert not note.meta
            assert not any(entity.attributes for entity in note.entities)


@pytest.mark.parametrize("name", ["label-studio-json", "doccano-relations", "prodigy-jsonl"])
@pytest.mark.parametrize(
    ("file", "save"),
    [
        ("x.json", lambda record: json.dumps([record], indent=2).encode("utf-16")),
        ("x.json", lambda record: json.dumps(record, indent=2).encode("utf-8-sig")),
        ("x.jsonl", lambda record: json.dumps(record, sort_keys=True).encode() + b"\r\n\r\n"),
        ("export", lambda record: json.dumps([{"padding": "x" * 100_000} | record]).encode()),
    ],
)
def test_tools_json_as_people_save_it(tmp_path, name, file, save):
    record = json.loads(next((FILES / name).iterdir()).read_text())
    write_files(tmp_path, {file: save(record[0] if isinstance(record, list) else record)})
    for format in (None, "jsonl"):
        (note,) = read_documents(tmp_path / file, format)
        assert findings(note) == (MENTIONS, LINKS)


@pytest.mark.parametrize("name", ["x.json", "x.jsonl"])
@pytest.mark.parametrize(
    "record",
    [
        {"id": "a", "text": "Zorvex", "mentions": [{"begin": 0, "end": 6, "tag": "Drug"}]},
        {"id": "a", "text": "Zorvex", "result": {"found": [[0, 6]]}},
        {"id": "a", "text": "Zorvex", "ner_tags": ["B-Drug"]},
        {"id": "a", "text": "Zorvex", "entities": [{"begin": 0, "end": 6}]},
        {"id": "a", "context": "Zorvex", "annotations": [{"events": []}]},
        {"Zorvex": 1},
    ],
)
def test_unknown_json_is_an_error_that_lists_the_formats(tmp_path, name, record):
    for part in (".", name):
        with pytest.raises(
            MedrelError, match=r"brat.*BioC.*Label Studio.*doccano.*Prodigy"
        ) as error:
            read(tmp_path, {name: lines(record)}, part)
        assert "Zorvex" not in str(error.value)


def test_a_plain_array_has_no_format_and_a_damaged_file_says_so(tmp_path):
    write_files(tmp_path, {"a.json": '[{"id": 1, "text": "x"}]', "b.json": '[{"id": 1, "te'})
    assert detect_format(tmp_path / "a.json") is None
    with pytest.raises(MedrelError, match="not valid JSON"):
        list(read_documents(tmp_path / "b.json"))


def test_our_jsonl_is_ours_whatever_its_meta_holds(tmp_path):
    meta = {"label": [[0, 1, "x"]], "spans": [{"start": 0, "end": 1, "label": "x"}]}
    (note,) = read(tmp_path, {"n.jsonl": lines({"id": "a", "text": "b", "entities": []} | meta)})
    assert (note.entities, note.meta) == ((), meta)


def test_doccano_is_known_after_notes_with_nothing_and_keeps_their_columns(tmp_path):
    span = {"id": 4, "label": "Drug", "start_offset": 0, "end_offset": 6}
    records = [{"id": n, "text": TEXT, "entities": [span][:n], "ward": "B"} for n in (0, 1)]
    notes = read(tmp_path, {"all.jsonl": lines(*records)})
    assert [(len(note.entities), note.meta) for note in notes] == [
        (n, {"ward": "B"}) for n in (0, 1)
    ]


@pytest.mark.parametrize("start", [3, 5])
def test_doccano_offsets_in_characters_or_utf16(tmp_path, start):
    record = {"text": "😀😀 Zorvex daily", "label": [[start, start + 6, "Drug"]]}
    (note,) = read(tmp_path, {"all.jsonl": lines(record)})
    assert (note.id, findings(note)) == ("all-1", ([("Drug", "Zorvex")], []))


def test_prodigy_gives_the_last_accepted_answer_for_each_text(tmp_path, caplog):
    def answer(text, label, answer="accept"):
        spans = [{"start": 0, "end": 6, "label": label}]
        return {"text": text, "spans": spans, "answer": answer, "meta": {"id": "n", "ward": 2}}

    answers = [answer(TEXT, "ADE"), answer(TEXT, "Drug"), answer(TEXT, "Form", "reject")]
    notes = read(tmp_path, {"db.jsonl": lines(*answers, answer("Quilox", "Drug"))})
    assert [(note.id, note.meta, findings(note)[0]) for note in notes] == [
        ("n", {"ward": 2}, [("Drug", "Zorvex")]),
        ("n/2", {"ward": 2}, [("Drug", "Quilox")]),
    ]
    assert "rejected or ignored (not read): 1" in caplog.text
    assert "earlier answers for the same text (not read): 1" in caplog.text
    with pytest.raises(MedrelError, match="yes or no"):
        read(tmp_path, {"db.jsonl": lines(answers[0] | {"_view_id": "ner"})})


def test_a_prodigy_relation_may_repeat_a_span_with_an_outdated_label(tmp_path):
    record = json.loads((FILES / "prodigy-jsonl/db-out.jsonl").read_text())
    record["relations"][1]["head_span"]["label"] = "Reason"
    (note,) = read(tmp_path, {"db.jsonl": lines(record)})
    assert findings(note) == (MENTIONS, LINKS)


def test_pubtator_documents_on_lines_with_their_bookkeeping(tmp_path):
    (document,) = json.loads((FILES / "pubtator3-json/export.json").read_text())["PubTator3"]
    bookkeeping = {"identifier": "MESH:D1", "valid": True, "normalized": ["D1"], "name": "x"}
    document["passages"][1]["annotations"][0]["infons"] |= bookkeeping
    concepts = {
        "infons": {"role1": {"identifier": "D1"}, "type": "Bind"},
        "nodes": [{"refid": "0"}],
    }
    document["relations"] = [concepts]
    notes = read(tmp_path, {"p.json": lines(document, document | {"id": "2"})})
    assert [findings(note) for note in notes] == [(MENTIONS, [])] * 2
    assert not notes[0].entities[0].attributes


def test_inception_layers_of_other_names_and_offsets_in_utf16(tmp_path):
    def annotation(layer, offset, text, **features):
        location = {"offset": offset, "length": len(text)}
        return {"infons": {"type": layer, **features}, "text": text, "locations": [location]}

    core = "de.tudarmstadt.ukp.dkpro.core.api"
    annotations = [
        annotation(f"{core}.ner.type.NamedEntity", 3, "Zorvex", value="Drug"),
        annotation(f"{core}.segmentation.type.Token", 3, "Zorvex"),
        annotation("webanno.custom.ADE", 10, "rash", assertion="absent"),
    ]
    second = {"offset": 6, "text": "😀 Zorvex rash", "annotations": annotations}
    passages = [{"offset": 0, "text": "Seen."}, second]
    (note,) = read(tmp_path, {"c.json": json.dumps({"documents": [{"passages": passages}]})})
    assert findings(note)[0] == [("Drug", "Zorvex"), ("ADE", "rash")]
    assert note.entities[1].attributes == {"assertion": "absent"}


@pytest.mark.parametrize("quote", ["arm [...] pain", "arm ... pain", "arm…pain", "pain arm"])
def test_a_discontinuous_mention_may_be_quoted_with_an_ellipsis(tmp_path, caplog, quote):
    files = {p.name: p.read_text() for p in (FILES / "ellipsis-in-quote/notes").iterdir()}
    (note,) = read(tmp_path, files | {"n1.ann": files["n1.ann"].replace("arm [...] pain", quote)})
    assert findings(note)[0][1] == ("ADE", "arm pain")
    assert not caplog.text
    (note,) = read(tmp_path, {"n1.ann": files["n1.ann"].replace("arm [", "leg [")})
    assert note.entities[1].mismatched


@pytest.mark.parametrize(
    "line", ["T9\tADE \t", "T9\tADE", "T9\tADE\trash", "T9\t", "T9\tX -1 -1\t"]
)
def test_a_brat_line_without_a_span_is_counted(tmp_path, caplog, line):
    assert read(tmp_path, {"n1.txt": TEXT, "n1.ann": f"{line}\n{ANN}"}) == [NOTE]
    assert "cover no text (not kept): 1" in caplog.text


def test_events_may_nest_repeat_a_role_and_share_a_trigger(tmp_path):
    ann = ANN.partition("R1")[0] + "T4\tCause 13 19\tcaused\nE1\tDrug:T1 Dose:T2\n"
    ann += "E2\tCause:T4 Theme:E1 Theme2:T3\nE3\tCause:T4 Theme:E1\nM1\tSpeculated E2\n"
    (note,) = read(tmp_path, {"n1.txt": TEXT, "n1.ann": ann})
    assert findings(note)[1] == [
        ("Dose", "20 mg", "Zorvex"),
        ("Theme", "Zorvex", "caused"),
        ("Theme", "dry cough", "caused"),
    ]
    assert note.entities[3].attributes == {"Speculated": "true"}


def test_cadec_has_codes_in_folders_of_their_own(tmp_path):
    files = {"text/n1.txt": TEXT, "original/n1.ann": ANN, "sct/n1.ann": ""}
    assert read(tmp_path, files | {"meddra/n1.ann": "TT3\t10011224 26 31\tcough\n"}) == [NOTE]
    assert list(read_documents(tmp_path / "original")) == [NOTE]
    with pytest.raises(MedrelError, match=r"original.n1\.ann and .*second.n1\.ann both annotate"):
        read(tmp_path, {"second/n1.ann": ANN})


def test_sibling_folders_pair_within_each_part(tmp_path):
    files = {"train/txt/1.txt": TEXT, "train/ann/1.ann": ANN}
    files |= {"test/txt/1.txt": "Quilox", "test/ann/1.ann": "T1\tDrug 0 6\tQuilox\n"}
    assert [len(findings(note)[0]) for note in read(tmp_path, files)] == [1, 3]
