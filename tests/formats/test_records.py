import json
from dataclasses import fields, replace

import pyarrow as pa
import pytest
from annotated import NOTE, TEXT

from medrel import Document, Entity, MedrelError, Relation
from medrel.formats import Origin, read_documents, read_origin, write_documents
from medrel.formats.json_lines import json_lines
from medrel.formats.records import arrow_schema, from_record, to_record, to_row
from medrel.schema import CLINICAL, MADE, Schema

FULL = Document(
    "n1",
    TEXT,
    (
        Entity("T1", "Drug", ((0, 6),), 0.0, True, {"status": "stopped"}, {"status": 0.25}),
        Entity("T2", "ADE", ((22, 25), (26, 31))),
    ),
    (Relation("ADE-Drug", "T2", "T1", 0.5, True),),
)
CLASHING = {"text": "a", "ward": 7, "source_text": None, "ID": [1], "medrel": {"version": 9}}


def test_a_record_has_every_field_of_a_mention_and_a_relation():
    record = to_record(FULL)
    assert list(record["entities"][0]) == [field.name for field in fields(Entity)]
    assert list(record["relations"][0]) == [field.name for field in fields(Relation)]
    assert from_record(json.loads(json.dumps(record))) == FULL


@pytest.mark.parametrize("maps", [False, True])
def test_rows_come_back_from_arrow(maps):
    table = pa.Table.from_pylist([to_row(FULL)], arrow_schema(maps=maps))
    assert from_record(table.to_pylist()[0]) == FULL
    without = ("text", "score")
    table = pa.Table.from_pylist([to_row(FULL, without)], arrow_schema(without))
    assert table.to_pylist() == [to_row(FULL, without)]
    assert "Zorvex" not in str(table.to_pylist())


def test_meta_that_clashes_is_prefixed_and_comes_back(tmp_path):
    note = replace(NOTE, meta=CLASHING)
    write_documents([note], tmp_path / "n.jsonl", "jsonl")
    record = json.loads((tmp_path / "n.jsonl").read_text())
    assert (record["text"], record["source_text"], record["ward"]) == (TEXT, "a", 7)
    (back,) = read_documents(tmp_path / "n.jsonl")
    assert back == note
    assert list(back.meta) == list(CLASHING)


def test_version_1_may_have_a_column_called_medrel():
    assert from_record({"id": "a", "text": "", "medrel": "x"}).meta == {"medrel": "x"}
    with pytest.raises(MedrelError, match=r"version 3.*Upgrade"):
        from_record({"id": "a", "text": "", "medrel": {"version": 3}})


@pytest.mark.parametrize("schema", [CLINICAL, MADE, Schema.infer([FULL]), None])
def test_any_line_of_a_file_states_its_origin(tmp_path, schema):
    kinds = [pa.int16(), pa.timestamp("ms", "Europe/Oslo"), pa.decimal128(9, 2), pa.date32()]
    origin = Origin(schema, {f"c{n}": kind for n, kind in enumerate(kinds)}, "c0", "c1")
    file = tmp_path / "n.jsonl"
    write_documents([NOTE, replace(NOTE, id="n2")], file, "jsonl", origin=origin)
    file.write_text(file.read_text().splitlines()[1])
    assert read_origin(file) == origin
    assert next(read_documents(file)).meta == {}


def test_joined_files_state_the_labels_of_both(tmp_path):
    for name, schema in (("a", CLINICAL), ("b", MADE)):
        origin = Origin(schema, {"day": pa.int8() if name == "a" else pa.date32()})
        write_documents([NOTE], tmp_path / f"{name}.jsonl", "jsonl", origin=origin)
    both = read_origin(tmp_path)
    assert both.schema.relation_names == CLINICAL.relation_names + MADE.relation_names
    columns = [relation.column for relation in both.schema.relation_types]
    assert len(set(columns)) == len(columns)
    assert both.kept == {"day": pa.string()}


def test_lines_have_their_numbers_and_problems():
    lines = ['\ufeff{"a": 1.10, "b": NaN}\r\n', " \n", "[1]\n", '{"a": secret}']
    good, array, broken = json_lines(
        lines, json.JSONDecoder(parse_float=str, parse_constant=lambda _: None)
    )
    assert good.record == {"a": "1.10", "b": None}
    assert (array.number, array.record) == (3, None)
    assert broken.problem == "is not valid JSON: Expecting value at column 7"
