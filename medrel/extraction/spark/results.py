"""Tables and files from the results of `extract`."""

import json
import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Unpack

import pyarrow as pa
from pyspark.sql import DataFrame, functions
from pyspark.sql.types import StructType

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.extraction.destination import Destination
from medrel.extraction.options import OutputKeywords, output_options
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
from medrel.formats.records import from_record
from medrel.outputs.medications import ID_COLUMN
from medrel.outputs.output import Output
from medrel.outputs.writers import format_of
from medrel.schema import Schema

logger = logging.getLogger(__name__)


def medication_table(results: DataFrame) -> DataFrame:
    """The results of `extract` as the medication table. Bad notes have no rows in it."""
    return results.select(*map(column, _leading(results)), functions.inline("medications"))


def patient_table(results: DataFrame, **options: Unpack[OutputKeywords]) -> DataFrame:
    """The results of `extract` as the patient table, each patient's rows made on a worker.

    The patients and dates are checked at once, which reads `results`, so cache them. `options` are
    `vocabulary`, `min_probability` and `date_order`. Notes of one date count in the order of ids.
    """
    output = _output(results, "arrow", {**options, "per": "patient"})
    keys = [str(output.person_column), str(output.date_column)]
    notes = _notes(results.where(column(ERROR).isNull()), keys)
    person, date = (functions.col("meta")[number] for number in range(2))
    # It is enough to check one note for each date as written, with a patient and without.
    kinds = notes.groupBy(date, functions.trim(person) == "").agg(
        functions.min_by("meta", "id"), functions.min("id")
    )
    samples = (
        Document(id, "", meta=dict(zip(keys, meta, strict=True)))
        for *_, meta, id in kinds.toLocalIterator()
    )
    output = output.check_notes(samples)

    def rows_of(patient: pa.Table) -> pa.Table:
        documents = [_document(row, keys) for row in patient.sort_by("id").to_pylist()]
        return pa.Table.from_batches(output.arrow_batches(documents), output.arrow_schema())

    by_patient = notes.withColumn("person", functions.trim(person)).groupBy("person")
    return by_patient.applyInArrow(rows_of, StructType(spark_fields(output.arrow_schema())))


def write(
    results: DataFrame, out: StrPath, to: str | None = None, **options: Unpack[OutputKeywords]
) -> int:
    """Write any of the command's outputs on the driver, and return the number of notes in it.

    The results stream through the driver a partition at a time. Bad notes are counted in a warning.
    """
    output = _output(results, format_of(out, to), options)
    Destination(out, output.format).check_free()
    keys = _leading(results)[1:]

    def documents() -> Iterator[Document]:
        good = bad = 0
        for row in _notes(results, keys).toLocalIterator():
            if row[ERROR] is None:
                good += 1
                yield _document(row.asDict(recursive=True), keys)
            else:
                bad += 1
        if bad and not good:
            raise MedrelError("every note failed: see the results' column `error`")
        if bad:
            logger.warning("notes left out for their `error`: %s", f"{bad:,}")

    with output.for_notes(documents()) as (output, notes):
        return output.write(notes, out)


def _leading(results: DataFrame) -> list[str]:
    """The id and the kept columns."""
    return results.columns[: results.columns.index(ENTITIES)]


def _output(results: DataFrame, format: str, options: Mapping[str, Any]) -> Output:
    """A checked output for the labels and columns that `extract` recorded in its results."""
    names = results.columns
    run = results.schema[ENTITIES].metadata.get(RUN) if ENTITIES in names else None
    if run is None or TEXT not in names[names.index(ENTITIES) :]:
        raise MedrelError("this needs the results of extract(..., keep_text=True)")
    stated = json.loads(run)
    schema = Schema.from_dict(stated.pop("schema"))
    output = replace(output_options(format, options), schema=schema, **stated)
    output.check()
    return output


def _notes(results: DataFrame, keys: list[str]) -> DataFrame:
    """The results as records, with the values of the columns `keys` in `meta`, as text."""
    meta = functions.array(*(as_text(results, key) for key in keys))
    parts = (TEXT, ENTITIES, "relations", ERROR)
    return results.select(as_text(results, ID_COLUMN).alias("id"), *parts, meta.alias("meta"))


def _document(row: Mapping[str, Any], keys: list[str]) -> Document:
    return replace(from_record(row), meta=dict(zip(keys, row["meta"], strict=True)))
