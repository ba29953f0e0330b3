"""Recognising which kind of table a file holds, by its name and its first bytes."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import IO, Literal, cast

from medrel.errors import MedrelError
from medrel.formats import json_lines
from medrel.inputs.columns import ReadOptions
from medrel.inputs.tables import json_files
from medrel.inputs.tables.delimited import DelimitedTable, first_lines
from medrel.inputs.tables.header import is_table
from medrel.inputs.tables.table import Opener, Table

Kind = Literal["delimited", "json", "parquet", "excel"]

_KINDS: dict[str, Kind] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".rpt"), "delimited"),
    **dict.fromkeys((*json_lines.SUFFIXES, ".json"), "json"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
}
_UNREAD = {
    b"%PDF-": "PDF",
    b"Obj\x01": "Avro",
    b"ARROW1": "Feather",
    b"SQLite format 3\0": "SQLite",
    b"\x28\xb5\x2f\xfd": "Zstandard",
    b"BZh91AY": "bzip2",
}
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def kind_by_name(name: str) -> Kind | None:
    return _KINDS.get(PurePath(name.lower().removesuffix(".gz")).suffix)


def uncompressed(opener: Opener, name: str) -> Opener:
    """An opener that also undoes gzip, whatever the file is called."""

    @contextmanager
    def open_file() -> Iterator[IO[bytes]]:
        with opener() as file:
            is_gzip = file.read(2) == b"\x1f\x8b"
            file.seek(0)
            try:
                yield cast(IO[bytes], gzip.GzipFile(fileobj=file, mode="rb")) if is_gzip else file
            except (gzip.BadGzipFile, zlib.error, EOFError):
                raise MedrelError(f"{name} is damaged, cut short or not gzip") from None

    return open_file


def is_workbook(opener: Opener) -> bool:
    """Whether a file is an Excel workbook, and no other kind of zip archive."""
    with opener() as file:
        try:
            return file.read(2) == b"PK" and "xl/workbook.xml" in zipfile.ZipFile(file).namelist()
        except zipfile.BadZipFile:
            return False


def kind_of(opener: Opener, name: str, options: ReadOptions) -> Kind | None:
    """The kind of table in a file. None means that it holds none."""
    with opener() as file:
        start = file.read(16)
    named = kind_by_name(name)
    if start.startswith(b"PAR1") and b"\x15" in start:
        return "parquet"
    if start.startswith(_OLD_OFFICE) or is_workbook(opener):
        return "excel"
    for magic, format in _UNREAD.items():
        if start.startswith(magic):
            raise MedrelError(f"{name} is a {format} file. Save it as CSV, Parquet or plain text.")
    if named == "excel" and not start.startswith(b"PK"):
        named = "delimited"  # Reporting tools give text files this name, so that Excel opens them.
    if named:
        return named
    lines = first_lines(opener, options, name)
    if json_files.START.match("".join(lines)):
        return "json"
    is_named = options.text_column or options.dialect
    return "delimited" if is_named or is_table(lines, options, name) else None


def open_tables(
    kind: Kind, opener: Opener, name: str, options: ReadOptions, entities: bool = False
) -> list[Table]:
    """The file's table, or a workbook's sheets. With `entities`, JSON keeps its annotations."""
    if kind == "delimited":
        return [DelimitedTable(opener, name, options)]
    if kind == "json":
        return [json_files.JsonTable(opener, name, options, entities)]
    if kind == "parquet":
        from medrel.inputs.tables.arrow import ParquetTable

        return [ParquetTable(opener, name, options)]
    from medrel.inputs.tables.excel import sheets

    return sheets(opener, name, options)
