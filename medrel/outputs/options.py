"""An output's options, and which of them fit together."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.files import StrPath
from medrel.outputs.writers import OUTPUT_FORMATS, TABLE_OPTIONS
from medrel.schema import Schema

if TYPE_CHECKING:
    import pyarrow as pa

PER = ("mention", "patient")
DATE_ORDERS = ("dmy", "mdy")
_FLAGS = {
    "gold": "--gold",
    "per": "--per patient",
    "anchor": "--anchor",
    "kept": "--keep_columns",
    "vocabulary": "--vocabulary",
}


@dataclass(frozen=True)
class OutputOptions:
    """A format with its options."""

    format: str
    """A key of `OUTPUT_FORMATS`, or `terminal` for `print`, or `arrow` for `arrow_batches`."""
    schema: Schema | None = None
    """The labels of the notes. Without it, `write` infers one."""
    _: KW_ONLY
    per: str = "mention"
    """What a table has a row for: mention or patient."""
    anchor: str | None = None
    """The entity type that has a row per mention, in place of the schema's."""
    kept: Mapping[str, pa.DataType | None] | None = None
    """The keys of `meta` to carry through, with their types in Parquet. None is text."""
    person_column: str | None = None
    """The key of `meta` that names a note's patient."""
    date_column: str | None = None
    """The key of `meta` that dates a note."""
    date_order: str | None = None
    """How to read 03/04/2026: dmy or mdy. Without it, the column's other dates must settle that."""
    vocabulary: Sequence[StrPath] = ()
    """RxNorm or Athena downloads, and CSV files of local names."""
    min_probability: float = 0.0
    """Mentions and links below this are left out."""
    gold: Mapping[str, Document] | None = None
    """Notes by id, against which the review page marks errors."""

    @property
    def needs_patients(self) -> bool:
        """Whether every note must have a patient and a date."""
        known = OUTPUT_FORMATS.get(self.format)
        return self.per == "patient" or (known is not None and known.needs_patients)

    @property
    def _needs_schema(self) -> bool:
        known = OUTPUT_FORMATS.get(self.format)
        return known is None or known.needs_schema

    @property
    def _options(self) -> tuple[str, ...]:
        if self.format in ("terminal", "arrow"):
            return TABLE_OPTIONS
        if self.format not in OUTPUT_FORMATS:
            choices = ", ".join(OUTPUT_FORMATS)
            raise MedrelError(f"unknown format {self.format!r}; choose from {choices}.")
        return OUTPUT_FORMATS[self.format].options

    def _check_options(self) -> None:
        if self.per not in PER:
            raise MedrelError(f"--per is {' or '.join(PER)}, not {self.per!r}")
        if self.date_order not in (None, *DATE_ORDERS):
            raise MedrelError(
                f"--date_order is {' or '.join(DATE_ORDERS)}, not {self.date_order!r}"
            )
        if not 0 <= self.min_probability <= 1:
            raise MedrelError(f"--min_probability is from 0 to 1, not {self.min_probability}")
        given = {
            "gold": self.gold is not None,
            "per": self.per != "mention",
            "anchor": self.anchor is not None,
            "kept": bool({*(self.kept or ())} - {self.person_column, self.date_column}),
            "vocabulary": bool(self.vocabulary),
        }
        for option, is_given in given.items():
            if is_given and option not in self._options:
                *others, last = (f.name for f in OUTPUT_FORMATS.values() if option in f.options)
                fitting = f"{', '.join(others)} or {last}" if others else last
                raise MedrelError(
                    f"{self.format} output has no place for {_FLAGS[option]}; use --to {fitting}."
                )
            if option in ("anchor", "kept") and is_given and self.per == "patient":
                raise MedrelError(f"the table of --per patient has no place for {_FLAGS[option]}.")

    def _check_patient_options(self) -> None:
        asked = "--per patient" if self.per == "patient" else f"--to {self.format}"
        for column, what, flag in (
            (self.person_column, "patient", "--person_column"),
            (self.date_column, "date", "--date_column"),
        ):
            if not column:
                raise MedrelError(
                    f"{asked} needs each note's {what}, and the source has no column with a usual "
                    f"name for it. Name it with {flag}, in a table or JSONL file that has one."
                )
        if self.schema is not None and self.schema.drug is None:
            types = ", ".join(self.schema.entity_types) or "none"
            raise MedrelError(f"{asked} needs drugs, and no entity type names one: {types}.")
