"""Annotating the rows of a Spark DataFrame."""

import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, functions
from pyspark.sql.types import StructType

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.extraction.extractor import Extractor
from medrel.extraction.models import ModelName, Models
from medrel.extraction.options import output_options, read_options
from medrel.extraction.spark.columns import (
    ENTITIES,
    ERROR,
    RUN,
    TEXT,
    as_text,
    column,
    spark_fields,
)
from medrel.files import StrPath
from medrel.formats.origin import meta_keys
from medrel.formats.records import arrow_schema, from_record, to_row
from medrel.inputs.columns import Columns, choose_columns
from medrel.inputs.notes import NO_ENTITIES, BadNote, Item, printable
from medrel.outputs.medications import ID_COLUMN
from medrel.outputs.output import Output

logger = logging.getLogger(__name__)

RESULTS_PER_BATCH = 200


def extract(
    notes: DataFrame,
    entity_model: ModelName = None,
    relation_model: ModelName = None,
    *,
    model: ModelName = None,
    starter_attributes: bool = True,
    text_column: str | None = None,
    id_column: str | None = None,
    keep_columns: Sequence[str] = (),
    person_column: str | None = None,
    date_column: str | None = None,
    keep_text: bool = False,
    anchor: str | None = None,
    vocabulary: StrPath | Sequence[StrPath] = (),
    min_probability: float = 0.0,
    device: str | None = None,
    hub_dir: str | Path | None = None,
) -> DataFrame:
    """One row per note: its id, kept columns, `entities`, `relations`, `medications`, `error`.

    A bad note has a message in `error`, and null results. Model folders and vocabularies must be
    at the same path on the driver and every worker. With only a relation model, the column
    `entities` is linked. `keep_text` adds the column `text`, which `patient_table` and `write`
    need. The other arguments are as for `Extractor`.
    """
    models = Models.find(entity_model, relation_model, model, starter_attributes, hub_dir)
    names = {"text_column": text_column, "id_column": id_column, "keep_columns": keep_columns}
    names |= {"person_column": person_column, "date_column": date_column}
    columns = choose_columns(notes.columns, read_options(names), "the DataFrame")
    if columns.id is None:
        raise MedrelError("the DataFrame has no usual id column. Name it with id_column.")
    if models.need_mentions and ENTITIES not in notes.columns:
        raise MedrelError(f"the DataFrame {NO_ENTITIES}")
    logger.info("%s", printable(columns.described("the DataFrame")))
    # Loading here finds a faulty model before any task starts, and gives the table's columns.
    schema = Extractor.from_pretrained(**models.keywords, device="cpu").schema
    shape = {"anchor": anchor, "vocabulary": vocabulary, "min_probability": min_probability}
    output = output_options("arrow", shape | {"schema": schema})
    output = replace(output, vocabulary=[Path(path).absolute() for path in output.vocabulary])
    output.check()

    job = _Job((*models.keywords.items(),), device, models.fingerprint(), output, keep_text)
    results = job.result_schema()
    kept = meta_keys(columns.kept, [ID_COLUMN, *results.names, *output.finding_schema().names])
    inputs = _inputs(notes, columns, columns.id, models.need_mentions)
    fields = [*inputs.schema.fields[:-1], *spark_fields(results)]
    annotated = inputs.mapInArrow(job.run, StructType(fields))
    run = {
        "schema": schema.to_dict(),
        "person_column": kept.get(columns.person or ""),
        "date_column": kept.get(columns.date or ""),
    }
    named = annotated.toDF(ID_COLUMN, *kept.values(), *results.names)
    return named.withMetadata(ENTITIES, {RUN: json.dumps(run)})


def _inputs(notes: DataFrame, columns: Columns, id: str, with_entities: bool) -> DataFrame:
    """The columns to carry through, and then each note as a struct."""
    # mapInArrow fails on names with dots, so columns go through it by number.
    carried = {f"c{n}": column(name) for n, name in enumerate((id, *columns.kept))}
    parts = {"id": as_text(notes, id), "text": column(columns.text).cast("binary")}
    if with_entities:
        parts[ENTITIES] = column(ENTITIES)
    rows = notes.select(*(values.alias(name) for name, values in (carried | parts).items()))
    if not notes.isStreaming:
        # Only the repeats are sent round, so that the notes keep their partitions.
        counts = rows.groupBy("id").agg(functions.count("*").alias("copies"))
        rows = rows.join(functions.broadcast(counts.where("copies > 1")), "id", "left")
    note = functions.struct(*(name for name in rows.columns if name not in carried))
    return rows.select(*carried, note.alias("note"))


@lru_cache(maxsize=1)
def _load(models: tuple[tuple[str, Any], ...], device: str | None, fingerprint: str) -> Extractor:
    """Spark reuses its Python workers, so this runs once in each."""
    extractor = Extractor.from_pretrained(**dict(models), device=device)
    if Models.find(**dict(models)).fingerprint() != fingerprint:
        raise MedrelError("a worker's model files or medrel release differ from the driver's")
    return extractor


@dataclass(frozen=True)
class _Job:
    """What the driver sends to each task."""

    models: tuple[tuple[str, Any], ...]
    device: str | None
    fingerprint: str
    output: Output
    keep_text: bool

    def result_schema(self) -> pa.Schema:
        medications = pa.list_(pa.struct(list(self.output.finding_schema())))
        note = arrow_schema(without=("mismatched", "reversed"), maps=True)
        fields = [note.field(ENTITIES), note.field("relations"), ("medications", medications)]
        texts = (ERROR, TEXT) if self.keep_text else (ERROR,)
        return pa.schema([*fields, *((name, pa.string()) for name in texts)])

    def run(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Replace the last column of each batch, which holds the notes, with their results."""
        schema = self.result_schema()
        for batch in batches:
            last = batch.num_columns - 1
            extractor = _load(self.models, self.device, self.fingerprint)
            results = extractor.annotate(_to_item(note.as_py()) for note in batch.column(last))
            for start in range(0, len(batch), RESULTS_PER_BATCH):
                rows = list(map(self._row, islice(results, RESULTS_PER_BATCH)))
                found = pa.RecordBatch.from_pylist(rows, schema)
                output = batch.slice(start, len(rows)).remove_column(last)
                for field, values in zip(schema, found.columns, strict=True):
                    output = output.append_column(field, values)
                yield output

    def _row(self, result: Item) -> dict[str, Any]:
        if isinstance(result, BadNote):
            return {ERROR: result.message}
        return to_row(result) | {"medications": self.output.finding_rows(result)}


def _to_item(record: dict[str, Any]) -> Item:
    note_id = record["id"]
    if note_id is None:
        return BadNote(None, "the row has no id")
    if copies := record.get("copies"):
        return BadNote(note_id, f"{copies:,} notes have this id. Each needs its own; see id_column")
    try:
        text = (record["text"] or b"").decode()
        if ENTITIES in record:
            return from_record({"id": note_id, "text": text, ENTITIES: record[ENTITIES]})
    except UnicodeDecodeError:
        return BadNote(note_id, f"note {note_id} is not UTF-8 text")
    except MedrelError as error:
        return BadNote(note_id, str(error))
    return Document(note_id, text)
