"""Which columns of an export hold the text, the id and the values to carry through."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from medrel.errors import MedrelError

USUAL_TEXT = (
    *("note_text", "text", "note", "notes", "report_text", "document_text", "clinical_note"),
    *("content", "body", "narrative", "report", "transcription"),
)
USUAL_IDS = ("note_id", "doc_id", "document_id", "report_id", "row_id", "id")
USUAL_PERSONS = ("person_id", "patient_id", "pat_id", "mrn", "subject_id")
USUAL_DATES = ("note_date", "note_datetime", "chartdate", "charttime", "date")
DEFAULT_ENCODING = "utf-8-sig"
DIALECTS = ("csv", "spark", "postgres", "unquoted")


@dataclass(frozen=True)
class ReadOptions:
    text_column: str | None = None
    id_column: str | None = None
    keep_columns: Sequence[str] = ()
    encoding: str = DEFAULT_ENCODING
    person_column: str | None = None
    date_column: str | None = None
    dialect: str | None = None

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding)
        except LookupError:
            raise MedrelError(f"there is no text encoding named {self.encoding!r}") from None

    @property
    def names_columns(self) -> bool:
        return bool(self.text_column or self.id_column or self.keep_columns)

    def finds_text(self, names: Sequence[str]) -> bool:
        return bool(_present(names, [self.text_column] if self.text_column else USUAL_TEXT))

    def finds_id(self, names: Sequence[str]) -> bool:
        return bool(_present(names, [self.id_column] if self.id_column else USUAL_IDS))

    def decoding_advice(self) -> str:
        name = "UTF-8" if self.encoding == DEFAULT_ENCODING else self.encoding
        return (
            f"is not {name} text. Name its encoding with --encoding "
            "(Windows programs write cp1252 or utf-16)"
        )


@dataclass(frozen=True)
class Columns:
    """Names as the export spells them."""

    text: str
    id: str | None
    kept: tuple[str, ...]


def choose_columns(names: Sequence[str], options: ReadOptions, where: str) -> Columns:
    """Match the options to `names`, ignoring case, spaces and punctuation."""

    def named(wanted: str, flag: str) -> str:
        matches = [name for name in names if name == wanted] or _present(names, [wanted])
        if not matches:
            raise MedrelError(f"{where} has no column {wanted!r} for {flag}; {_listing(names)}")
        if len(matches) > 1:
            raise MedrelError(f"{where} has {len(matches)} columns named {wanted!r}. Rename one.")
        return matches[0]

    def usual(wanted: Sequence[str]) -> str | None:
        found = _present(names, wanted)
        if len(rivals := [name for name in found if plain(name) == plain(found[0])]) > 1:
            raise MedrelError(f"{where} has {len(rivals)} columns named {found[0]!r}. Rename one.")
        return found[0] if found else None

    if options.text_column:
        text = named(options.text_column, "--text_column")
    elif (found := usual(USUAL_TEXT)) is None:
        raise MedrelError(
            f"{where} has no column with a usual name for the text (note_text, text, note); "
            f"{_listing(names)}. Name it with --text_column."
        )
    elif len(rivals := _present(names, USUAL_TEXT)) > 1 and plain(found) != plain(USUAL_TEXT[0]):
        raise MedrelError(
            f"{where}: the text could be in {' or '.join(rivals)}. Choose with --text_column."
        )
    else:
        text = found
    if options.id_column:
        note_id: str | None = named(options.id_column, "--id_column")
    else:
        note_id = usual(USUAL_IDS)
    if note_id == text:
        raise MedrelError(f"{where}: column {text!r} cannot be both the id and the text")
    kept = dict.fromkeys(named(name, "--keep_columns") for name in options.keep_columns)
    return Columns(text, note_id, tuple(name for name in kept if name != note_id))


def person_and_date(
    names: Sequence[str], person: str | None = None, date: str | None = None
) -> tuple[str | None, str | None]:
    """The patient's and the date's columns among `names`: those given, or else the usual ones."""

    def find(wanted: str | None, usual: Sequence[str], flag: str) -> str | None:
        found = _present(names, [wanted] if wanted else usual)
        if wanted and not found:
            raise MedrelError(f"there is no column {wanted!r} for {flag}; {_listing(names)}")
        return found[0] if found else None

    return find(person, USUAL_PERSONS, "--person_column"), find(date, USUAL_DATES, "--date_column")


def output_names(kept: Sequence[str], taken: Sequence[str]) -> list[str]:
    """The kept columns' names in an output whose own columns are `taken`."""
    used, names = {name.casefold() for name in taken}, []
    for name in kept:
        while name.casefold() in used:
            name = f"source_{name}"
        used.add(name.casefold())
        names.append(name)
    return names


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _present(names: Sequence[str], wanted: Sequence[str]) -> list[str]:
    spellings = [(plain(name), name) for name in names]
    return [name for key in map(plain, wanted) for spelling, name in spellings if spelling == key]


def _listing(names: Sequence[str]) -> str:
    # In a file with no header these are a patient's cells, so only identifiers are quoted.
    names = [name.strip() for name in names if name.strip()]
    if names and all(re.fullmatch(r"[^\W\d][\w.]{0,39}", name) for name in names):
        return f"its columns are {', '.join(names)}"
    return f"its first row has {len(names)} cells, which may not be a header"
