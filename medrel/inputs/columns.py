"""Which columns of an export hold the text, the id, the patient, the date and kept values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter

from medrel.errors import MedrelError

CLEAR_TEXT = (
    *("note_text", "note_txt", "note_body", "note_content", "report_text", "report_txt"),
    *("document_text", "doc_text", "clinical_note"),
)
"""Names that only an export gives a column. The other usual ones also head tables in notes."""
USUAL_TEXT = (
    *CLEAR_TEXT,
    *("text", "note", "notes", "content", "body", "narrative", "report", "transcription"),
)
CLEAR_IDS = ("note_id", "doc_id", "document_id", "report_id", "row_id")
USUAL_IDS = (*CLEAR_IDS, "id", "note_csn_id")
USUAL_PERSONS = (
    *("person_id", "patient_id", "pat_id", "mrn", "subject_id"),
    *("patient_mrn", "pat_mrn_id", "pat_mrn", "medical_record_number"),
)
USUAL_DATES = (
    *("note_date", "note_datetime", "note_dttm", "note_dt", "note_time", "document_date"),
    *("report_date", "chartdate", "charttime", "service_date", "date_of_service", "contact_date"),
    *("encounter_date", "visit_date", "date"),
)
USUAL_LINES = ("line", "note_line", "line_number", "line_num", "line_no", "line_nbr")
DEFAULT_ENCODING = "utf-8-sig"
DIALECTS = ("csv", "spark", "postgres", "unquoted")

_NAME = re.compile(r"[^\W\d][\w.#()/:-]{0,39}(?: [\w#()/-]{1,20}){0,2}")
_KEY_NAME = re.compile(r"(?i:(?:\D*[ _.])?(?:id|key|mrn|csn))|\D*[a-z]I[dD]")


@dataclass(frozen=True)
class ReadOptions:
    """How to read a source. Column names match whatever their case, spaces and punctuation."""

    text_column: str | None = None
    id_column: str | None = None
    keep_columns: Sequence[str] = ()
    """Further columns to carry into each note's `meta`."""
    encoding: str = DEFAULT_ENCODING
    person_column: str | None = None
    """None looks for a usual name, and an empty string keeps no patient."""
    date_column: str | None = None
    """None looks for a usual name, and an empty string keeps no date."""
    dialect: str | None = None
    """One of `DIALECTS`. None is `csv`, with checks for damage that still parses."""

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding)
        except LookupError:
            raise MedrelError(f"there is no text encoding named {self.encoding!r}") from None
        if self.dialect not in (None, *DIALECTS):
            raise MedrelError(
                f"unknown dialect {self.dialect!r}; choose from {', '.join(DIALECTS)}"
            )
        if isinstance(self.keep_columns, str):
            object.__setattr__(self, "keep_columns", [self.keep_columns])

    @property
    def names_columns(self) -> bool:
        named = (self.text_column, self.id_column, self.person_column, self.date_column)
        return any(named) or bool(self.keep_columns)

    def finds_text(self, names: Sequence[str]) -> bool:
        return bool(present(names, [self.text_column] if self.text_column else USUAL_TEXT))

    def refuse_columns(self, where: str) -> None:
        """Refuse options that name columns, for a source that has none."""
        if self.names_columns:
            raise MedrelError(
                f"{where} has no columns to choose from: it is not a CSV, TSV, Excel, JSON or "
                "Parquet export, or a DataFrame"
            )

    def decoding_advice(self) -> str:
        name = "UTF-8" if self.encoding == DEFAULT_ENCODING else self.encoding
        return (
            f"is not {name} text. Name its encoding with --encoding "
            "(Windows programs write cp1252 or utf-16)"
        )


@dataclass(frozen=True)
class Columns:
    """The columns to read, as the export spells them."""

    text: str
    id: str | None
    kept: tuple[str, ...]
    """Those that go into `meta`, the patient's and the date's included."""
    person: str | None = None
    date: str | None = None
    line: str | None = None
    """Numbers the pieces of a note that is split over several rows."""

    @property
    def read(self) -> list[str]:
        names = (self.text, self.id, self.line, *self.kept)
        return [name for name in dict.fromkeys(names) if name is not None]

    def described(self, where: str) -> str:
        roles = {"text": self.text, "ids": self.id, "patients": self.person, "dates": self.date}
        parts = [f"{role} from {name}" for role, name in roles.items() if name]
        if self.line:
            parts.append(f"rows joined in order of {self.line}")
        if others := [name for name in self.kept if name not in (self.person, self.date)]:
            parts.append(f"also keeping {', '.join(others)}")
        return f"{where}: {', '.join(parts)}"


def choose_columns(names: Sequence[str], options: ReadOptions, where: str) -> Columns:
    """The columns that the options name, and otherwise those with the usual names."""

    def usual(wanted: Sequence[str]) -> str | None:
        found = present(names, wanted)
        if found and len(rivals := present(names, found[:1])) > 1:
            raise MedrelError(f"{where} has {len(rivals)} columns named {found[0]!r}. Rename one.")
        return found[0] if found else None

    if options.text_column:
        text = _only(names, options.text_column, "--text_column", where)
    elif (found := usual(USUAL_TEXT)) is None:
        raise MedrelError(
            f"{where} looks like a table, but has no column with a usual name for the text "
            f"(note_text, text, note); {_listing(names)}. Name it with --text_column."
        )
    elif len(rivals := present(names, USUAL_TEXT)) > 1 and plain(found) != plain(USUAL_TEXT[0]):
        raise doubtful_text(rivals, where)
    else:
        text = found
    if options.id_column:
        note_id: str | None = _only(names, options.id_column, "--id_column", where)
    else:
        note_id = usual(USUAL_IDS)
    kept, person, date = kept_columns(names, options, where)
    for role, name in {"id": note_id, "patient": person, "date": date}.items():
        if name == text:
            raise MedrelError(f"{where}: column {text!r} cannot be both the {role} and the text")
    kept = tuple(name for name in kept if name != note_id or name in (person, date))
    lines = [name for name in present(names, USUAL_LINES) if name not in (text, note_id)]
    return Columns(text, note_id, kept, person, date, lines[0] if lines and note_id else None)


def kept_columns(
    names: Sequence[str], options: ReadOptions, where: str
) -> tuple[tuple[str, ...], str | None, str | None]:
    """The columns to keep, and which of them are the patient's and the date's."""
    person, date = person_and_date(names, options.person_column, options.date_column, where)
    named = [_only(names, name, "--keep_columns", where) for name in options.keep_columns]
    # Named columns keep the order that they were given in.
    unnamed = [name for name in (person, date) if name and name not in named]
    return tuple(dict.fromkeys(unnamed + named)), person, date


def person_and_date(
    names: Sequence[str],
    person: str | None = None,
    date: str | None = None,
    where: str = "the source",
) -> tuple[str | None, str | None]:
    """The patient's and the date's columns among `names`: those given, or else the usual ones.

    An empty string asks for none.
    """

    def find(wanted: str | None, usual: Sequence[str], flag: str) -> str | None:
        if wanted is None:
            return next(iter(present(names, usual)), None)
        return _matches(names, wanted, flag, where)[0] if wanted else None

    return find(person, USUAL_PERSONS, "--person_column"), find(date, USUAL_DATES, "--date_column")


def doubtful_text(rivals: Sequence[str], where: str) -> MedrelError:
    shown = (name if is_name(name) else "another column" for name in rivals)
    return MedrelError(
        f"{where}: the text could be in {' or '.join(shown)}. Choose with --text_column."
    )


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def present(names: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """Those of `names` that spell one of `wanted`, in the order of `wanted`."""
    ranks = _ranks(tuple(wanted))
    found = [(ranks[key], name) for name in names if (key := plain(name)) in ranks]
    return [name for _, name in sorted(found, key=itemgetter(0))]


@lru_cache(maxsize=64)
def _ranks(names: tuple[str, ...]) -> dict[str, int]:
    return {plain(name): rank for rank, name in enumerate(names)}


def is_name(cell: str) -> bool:
    """Whether a cell could be a column's name, and not a number or a sentence."""
    return bool(_NAME.fullmatch(cell)) and not cell.endswith((".", ":"))


def has_key(names: Sequence[str]) -> bool:
    """Whether some name is an identifier's, such as `ENC_ID` or `Patient MRN`."""
    return any(map(_KEY_NAME.fullmatch, names)) or bool(present(names, USUAL_IDS + USUAL_PERSONS))


def _only(names: Sequence[str], wanted: str, flag: str, where: str) -> str:
    match, *others = _matches(names, wanted, flag, where)
    if others:
        raise MedrelError(f"{where} has {len(others) + 1} columns named {wanted!r}. Rename one.")
    return match


def _matches(names: Sequence[str], wanted: str, flag: str, where: str) -> list[str]:
    if matches := [name for name in names if name == wanted] or present(names, [wanted]):
        return matches
    raise MedrelError(f"{where} has no column {wanted!r} for {flag}; {_listing(names)}")


def _listing(names: Sequence[str]) -> str:
    # In a file with no header these are a patient's cells, so they must prove to be names.
    names = [name for name in names if name]
    is_header = has_key(names) or present(names, (*CLEAR_TEXT, "text", *USUAL_DATES))
    if is_header and all(map(is_name, names)):
        return f"its columns are {', '.join(names)}"
    return f"its first row has {len(names)} cells, which may not be a header"
