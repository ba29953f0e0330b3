"""Extraction on Spark: a DataFrame of notes in, a DataFrame of results out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, functions
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import StructField, StructType

from medrel import hub
from medrel.document import Document
from medrel.errors import MedrelError
from medrel.extraction.batch import models_fingerprint
from medrel.extraction.chunks import chunks
from medrel.extraction.extractor import Extractor
from medrel.formats.jsonl import from_record, to_record
from medrel.inputs.columns import ReadOptions, choose_columns, output_names
from medrel.inputs.notes import NO_ENTITIES, BadNote, Item
from medrel.outputs.medications import ID_COLUMN, MedicationTable
from medrel.outputs.table_records import finding_fields, finding_rows

_STRING, _SCORE = pa.string(), ("score", pa.float64())
_ENTITY = [("id", _STRING), ("type", _STRING), ("spans", pa.list_(pa.list_(pa.int32()))), _SCORE]
_RELATION = [("type", _STRING), ("head", _STRING), ("tail", _STRING), _SCORE]


def extract(
    notes: DataFrame,
    entity_model: str | Path | None = None,
    relation_model: str | Path | None = None,
    *,
    text_column: str | None = None,
    id_column: str | None = None,
    keep_columns: Sequence[str] = (),
    anchor: str | None = None,
    device: str | None = None,
    hub_dir: str | Path | None = None,
) -> DataFrame:
    """One row per note: its id, kept columns, `entities`, `relations`, `medications`, `error`.

    A bad note has a message in `error`, and null results. The models must be at the same path on
    the driver and every worker. Without an entity model, the column `entities` is linked.
    """
    options = ReadOptions(text_column, id_column, keep_columns)
    columns = choose_columns(notes.columns, options, "the DataFrame")
    if columns.id is None:
        raise MedrelError("the DataFrame has no usual id column. Name it with id_column.")
    if entity_model is None and "entities" not in notes.columns:
        raise MedrelError(f"the DataFrame {NO_ENTITIES}")
    # Loading here finds a faulty model before any task starts, and gives the table's columns.
    extractor = Extractor.from_pretrained(
        entity_model, relation_model, device="cpu", hub_dir=hub_dir
    )
    folders = [_folder(name, hub_dir) for name in (entity_model, relation_model)]
    job = _Job(
        _Models(folders[0], folders[1], device, models_fingerprint(*folders)),
        MedicationTable(extractor.schema, anchor),
    )
    results = job.result_schema()
    taken = [ID_COLUMN, *results.names, *(field.name for field in finding_fields(job.table))]
    names = [ID_COLUMN, *output_names(columns.kept, taken)]
    # mapInArrow fails on names with dots, so columns go through it by number.
    carried = [_column(name).alias(f"c{n}") for n, name in enumerate((columns.id, *columns.kept))]
    inputs = functions.struct(
        _column(columns.id).cast("string").alias("id"),
        _column(columns.text).cast("binary").alias("text"),
        *([] if entity_model is not None else [_column("entities").alias("entities")]),
    )
    added = [StructField(field.name, from_arrow_type(field.type)) for field in results]
    schema = StructType([*notes.select(*carried).schema.fields, *added])
    annotated = notes.select(*carried, inputs.alias("note")).mapInArrow(job.run, schema)
    return annotated.toDF(*names, *results.names)


def medication_table(results: DataFrame) -> DataFrame:
    """The results of `extract` as the medication table. Bad notes have no rows in it."""
    leading = results.columns[: results.columns.index("entities")]
    return results.select(*map(_column, leading), functions.inline("medications"))


@dataclass(frozen=True)
class _Models:
    entities: Path | None
    relations: Path | None
    device: str | None
    fingerprint: str


@lru_cache(maxsize=1)
def _load(models: _Models) -> Extractor:
    """Spark reuses its Python workers, so this runs once in each."""
    extractor = Extractor.from_pretrained(models.entities, models.relations, device=models.device)
    if models_fingerprint(models.entities, models.relations) != models.fingerprint:
        raise MedrelError("a worker's model files differ from those that the driver read")
    return extractor


@dataclass(frozen=True)
class _Job:
    models: _Models
    table: MedicationTable

    def result_schema(self) -> pa.Schema:
        row = pa.struct([field.arrow for field in finding_fields(self.table)])
        return pa.schema(
            {
                "entities": pa.list_(pa.struct(_ENTITY)),
                "relations": pa.list_(pa.struct(_RELATION)),
                "medications": pa.list_(row),
                "error": _STRING,
            }
        )

    def run(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Each batch has the columns to carry through, then the note as a struct."""
        schema = self.result_schema()
        for batch in batches:
            *_, inputs = batch.columns
            done = 0
            for chunk in chunks(_to_item(note.as_py()) for note in inputs):
                results = _load(self.models).annotate(chunk)
                output = batch.slice(done, len(chunk)).remove_column(batch.num_columns - 1)
                found = pa.RecordBatch.from_pylist(list(self._records(results)), schema)
                for field, column in zip(schema, found.columns, strict=True):
                    output = output.append_column(field, column)
                done += len(chunk)
                yield output

    def _records(self, results: list[Item]) -> Iterator[dict[str, Any]]:
        fields = finding_fields(self.table)
        for result in results:
            if isinstance(result, BadNote):
                yield {"error": result.message}
            else:
                rows = finding_rows(self.table, fields, result)
                yield to_record(result) | {"medications": [tuple(row) for row in rows]}


def _to_item(record: dict[str, Any]) -> Item:
    note_id = record["id"]
    if note_id is None:
        return BadNote(None, "the row has no id")
    try:
        text = (record["text"] or b"").decode()
        if "entities" in record:
            return from_record(record | {"text": text})
    except UnicodeDecodeError:
        return BadNote(note_id, f"note {note_id} is not UTF-8 text")
    except MedrelError as error:
        return BadNote(note_id, str(error))
    return Document(note_id, text)


def _folder(name: str | Path | None, hub_dir: str | Path | None) -> Path | None:
    folder = None if name is None else hub.resolve(str(name), "models", hub_dir)
    return folder and folder.resolve()


def _column(name: str) -> functions.Column:
    return functions.col("`" + name.replace("`", "``") + "`")
