"""The rows of any table, as notes."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice

from medrel.document import Document
from medrel.errors import MedrelError
from medrel.formats.records import from_record
from medrel.inputs.columns import (
    CLEAR_TEXT,
    Columns,
    ReadOptions,
    choose_columns,
    doubtful_text,
    present,
)
from medrel.inputs.notes import Item, KeptTypes, Source, bad_row, is_unicode
from medrel.inputs.tables.pieces import joined
from medrel.inputs.tables.table import Row, Table, number_text

logger = logging.getLogger(__name__)

MAX_ID_CHARACTERS = 1000
_SAMPLE_ROWS = 50
_TITLE_WORDS = 8
_MISSING = frozenset(("", "NA", "N/A", "#N/A", "NaN", "nan", "NaT", "<NA>", "None", "null", "NULL"))
"""What R, pandas and spreadsheets write for a patient or a date that is not known."""
_FLOAT = re.compile(r"(?:0|[1-9]\d*)\.0+|[1-9](?:\.\d+)?[eE]\+\d{1,2}")
_FORMULA = re.compile(r'="([^"]*)"')
"""Keeps Excel from dropping an id's leading zeros."""
_EXPONENT = re.compile(r"\d(?:[.,](\d+))?[eE]\+(\d{1,3})")


def table_source(table: Table, options: ReadOptions) -> Source:
    """The notes of a table, whose columns are chosen and checked now."""
    stated = {"person_column": table.person_column, "date_column": table.date_column}
    for option, name in stated.items():
        if getattr(options, option) is None and name in table.names:
            options = replace(options, **{option: name})
    columns = choose_columns(table.names, options, table.name)
    kept = kept_types(columns.kept, table.types(columns))
    if not options.text_column and not present([columns.text], CLEAR_TEXT):
        _check_is_no_title(table, columns)
    if columns.id is None:
        logger.warning(
            "%s has no id column (--id_column), so notes are numbered from 1", table.name
        )

    def rows() -> Iterator[Row]:
        return joined(table.rows(columns), columns) if columns.line else table.rows(columns)

    def count() -> int | None:
        with suppress(MedrelError):  # The run stops there too, once it has done the rows before.
            return sum(1 for _ in rows())
        return None

    def notes() -> Iterator[Item]:
        for number, row in enumerate(rows(), 1):
            yield _to_note(row, number, columns, options)

    described = columns.described(table.name)
    return Source(notes(), kept, count, False, columns.person, columns.date, described)


def kept_types(names: Sequence[str], typed: KeptTypes) -> KeptTypes:
    """The type of each kept column, which is text unless `typed` has another."""
    if not names:
        return {}
    import pyarrow as pa

    return {name: typed.get(name, pa.string()) for name in names}


def _check_is_no_title(table: Table, columns: Columns) -> None:
    """Refuse a text column that seems to hold only titles.

    A column called `note` or `report` may hold only a title, with the text in another.
    """
    words: Counter[str] = Counter()
    sample = []
    with suppress(MedrelError), closing(table.rows(replace(columns, kept=(*table.names,)))) as rows:
        sample = list(islice(rows, _SAMPLE_ROWS))
    for row in sample:
        words.update({n: len(v.split()) for n, v in row.cells.items() if isinstance(v, str)})
    own = words[columns.text]
    for name, count in words.most_common(1):
        if own <= _TITLE_WORDS * len(sample) and count > max(1.5 * own, 3 * len(sample)):
            raise doubtful_text([columns.text, name], table.name)


def _to_note(row: Row, number: int, columns: Columns, options: ReadOptions) -> Item:
    place, cells, problem, record = row.place, row.cells, row.problem, row.record
    typed_id = number if columns.id is None else cells.get(columns.id)
    note_id = str(typed_id).strip() if type(typed_id) in (str, int) else ""
    text = cells.get(columns.text)
    text = "" if text is None else text
    if not note_id.isalnum():
        if _is_text(note_id, text):
            raise MedrelError(
                f"{place}: column {columns.id} holds text, not an id. If the columns are swapped, "
                "name them with --id_column and --text_column."
            )
        if _is_rounded(note_id):
            problem = problem or _rounded(columns.id)
        else:
            note_id = _plain_key(note_id)
    if problem:
        return bad_row(note_id, place, problem)
    if not note_id:
        return bad_row(None, place, f"has no id in column {columns.id!r}")
    if not isinstance(text, str):
        kind = type(text).__name__
        return bad_row(note_id, place, f"has a value of type {kind}, not text, in {columns.text!r}")
    if not (text.isascii() or is_unicode(text)) or not (note_id.isascii() or is_unicode(note_id)):
        return bad_row(note_id, place, options.decoding_advice())
    meta, person, date = {}, columns.person, columns.date
    for name in columns.kept:
        value = meta[name] = cells.get(name)
        if type(value) is not str:
            continue
        if not (value.isascii() or is_unicode(value)):
            return bad_row(note_id, place, options.decoding_advice())
        if name in (person, date):
            value = value.strip()
            if name == person and not value.isalnum():
                if _is_rounded(value):
                    return bad_row(note_id, place, _rounded(name))
                value = _plain_key(value)
            meta[name] = None if value in _MISSING else value
    if record is None:
        return Document(note_id, text, (), (), meta)
    try:
        return replace(from_record({**record, "id": note_id, "text": text}), meta=meta)
    except MedrelError as error:
        return bad_row(note_id, place, f"has faulty annotations: {error}")


def _is_text(note_id: str, text: object) -> bool:
    """Whether an id is a note's text, which outputs and messages would then show."""
    if len(note_id) > MAX_ID_CHARACTERS or "\n" in note_id:
        return True
    if " " not in note_id:
        return False
    if str(text).isdecimal() and not any(map(str.isdecimal, note_id)):
        return True
    return note_id.count(" ") > 1 and len(str(text).split()) == 1 and not str(text).isalpha()


def _plain_key(key: str) -> str:
    """An id or patient without what a text file adds: pandas's `12.0`, or `="007"` for Excel."""
    if "." in key or "+" in key:
        return number_text(key) if _FLOAT.fullmatch(key) else key
    return formula[1] if "=" in key and (formula := _FORMULA.fullmatch(key)) else key


def _is_rounded(key: str) -> bool:
    """Whether a number has lost digits, as in Excel's `1.23457E+11`."""
    match = _EXPONENT.fullmatch(key) if "+" in key else None
    if match is None:
        return False
    decimals, exponent = len(match[1] or ""), int(match[2])
    return exponent >= 15 or (exponent > decimals and "E" in key)


def _rounded(column: str | None) -> str:
    return f"has a number in {column} that has lost its last digits. Export that column as text"
