"""OMOP CDM 5.4: NOTE_NLP for every mention, and DRUG_EXPOSURE for active drugs."""

import csv
import json
import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from datetime import date, datetime, time
from itertools import count
from pathlib import Path
from typing import Any

import medrel
from medrel.document import Document, Entity
from medrel.files import atomic_file, atomic_folder
from medrel.outputs.dates import PatientColumns
from medrel.outputs.findings import DOSING_ROLES, Findings, Medication, happened
from medrel.outputs.regimen import regimens
from medrel.outputs.table_files import as_inert_text

logger = logging.getLogger(__name__)

_MAX_MODIFIERS = 2000
# Each table's columns in order, with the length of those that are varchar(n).
NOTE_NLP: dict[str, int | None] = {
    **dict.fromkeys(("note_nlp_id", "note_id", "section_concept_id")),
    **{"snippet": 250, "offset": 50, "lexical_variant": 250},
    **dict.fromkeys(("note_nlp_concept_id", "note_nlp_source_concept_id")),
    **{"nlp_system": 250, "nlp_date": None, "nlp_datetime": None},
    **{"term_exists": 1, "term_temporal": 50, "term_modifiers": _MAX_MODIFIERS},
}
DRUG_EXPOSURE: dict[str, int | None] = {
    **dict.fromkeys(("drug_exposure_id", "person_id", "drug_concept_id")),
    **dict.fromkeys(("drug_exposure_start_date", "drug_exposure_start_datetime")),
    **dict.fromkeys(("drug_exposure_end_date", "drug_exposure_end_datetime", "verbatim_end_date")),
    **{"drug_type_concept_id": None, "stop_reason": 20},
    **dict.fromkeys(("refills", "quantity", "days_supply", "sig", "route_concept_id")),
    **{"lot_number": 50, "provider_id": None, "visit_occurrence_id": None, "visit_detail_id": None},
    **{"drug_source_value": 50, "drug_source_concept_id": None},
    **{"route_source_value": 50, "dose_unit_source_value": 50},
}
ID_MAP: dict[str, int | None] = dict.fromkeys(("field", "id", "source_value"))

_FROM_NLP = 32858
_NO_CONCEPT = 0
_MAX_ID = 2**31 - 1
_INTEGER = re.compile(r"0|[1-9][0-9]{0,9}")
_TEMPORAL = {"active": "present", "stopped": "past", "past": "past"}

Record = dict[str, Any]


def write_omop(
    notes: Iterable[Document],
    dest: Path,
    findings_of: Callable[[Document], Findings],
    patients: PatientColumns,
) -> None:
    """Write `NOTE_NLP.csv`, `DRUG_EXPOSURE.csv` and, if ids were numbered, `ID_MAP.csv`.

    The notes are read twice, since no id can be numbered before all integer ids are known.
    """
    note_ids, person_ids = _Ids("note_id"), _Ids("person_id")
    for note in notes:
        note_ids.survey(note.id)
        person_ids.survey(patients.person_of(note))
    persons: dict[str, int] = {}
    mention_ids, exposure_ids, without_status = count(1), count(1), 0
    run = {"nlp_system": f"medrel {medrel.__version__}", "nlp_date": date.today()}

    with atomic_folder(dest) as folder, ExitStack() as files:
        add_mention = _table(files, folder / "NOTE_NLP.csv", NOTE_NLP)
        add_exposure = _table(files, folder / "DRUG_EXPOSURE.csv", DRUG_EXPOSURE)
        if note_ids.others or person_ids.others:
            add_id = _table(files, folder / "ID_MAP.csv", ID_MAP)

        def number(ids: _Ids, source: str) -> int:
            given = ids.number(source)
            if ids.others:
                add_id({"field": ids.field, "id": given, "source_value": source})
            return given

        for findings in map(findings_of, notes):
            note_id, person = number(note_ids, findings.note.id), patients.person_of(findings.note)
            if person not in persons:
                persons[person] = number(person_ids, person)
            for record in _mentions(findings, mention_ids):
                add_mention(record | run | {"note_id": note_id})
            for record in _exposures(findings, patients.date_of(findings.note)):
                ids = {"drug_exposure_id": next(exposure_ids), "person_id": persons[person]}
                add_exposure(record | ids)
            without_status += sum(drug.status is None for drug in findings.medications.values())
    if without_status:
        logger.warning(
            "drug mentions with no status, which are in NOTE_NLP and not in DRUG_EXPOSURE: %s. "
            "The starter model sets one.",
            f"{without_status:,}",
        )


class _Ids:
    """Integers for one column's ids. Those that are 32-bit integers stay, and the rest follow."""

    def __init__(self, field: str) -> None:
        self.field = field
        self.others = 0
        """How many values need a number."""
        self._highest = self._given = 0

    def survey(self, source: str) -> None:
        if self._is_integer(source):
            self._highest = max(self._highest, int(source))
        else:
            self.others += 1

    def number(self, source: str) -> int:
        """The integer for an id, which is asked for once."""
        has_room = self._highest + self.others <= _MAX_ID
        if has_room and self._is_integer(source):
            return int(source)
        self._given += 1
        return self._given + (self._highest if has_room else 0)

    @staticmethod
    def _is_integer(source: str) -> bool:
        return bool(_INTEGER.fullmatch(source)) and int(source) <= _MAX_ID


def _table(
    files: ExitStack, path: Path, columns: Mapping[str, int | None]
) -> Callable[[Record], None]:
    """Start a CSV file for a database to load, and give the function that adds a row."""
    writer = csv.writer(files.enter_context(atomic_file(path)), lineterminator="\n")
    writer.writerow(columns)

    def add(record: Record) -> None:
        cells = zip(map(record.get, columns), columns.values(), strict=True)
        writer.writerow([as_inert_text(v)[:size] if type(v) is str else v for v, size in cells])

    return add


def _mentions(findings: Findings, ids: Iterator[int]) -> Iterator[Record]:
    entities = sorted(findings.note.entities, key=lambda entity: entity.spans)
    row_ids = {entity.id: next(ids) for entity in entities}
    links = defaultdict(list)
    for relation in findings.note.relations:
        head, tail = relation.head, relation.tail
        if head in findings.medications and tail not in findings.medications:
            head, tail = tail, head
        links[head].append({"type": relation.type, "note_nlp_id": row_ids[tail]})
    for entity in entities:
        drug = findings.medications.get(entity.id)
        concepts = drug.name.concept_ids if drug else ()
        exists = _exists(entity, findings)
        yield {
            "note_nlp_id": row_ids[entity.id],
            "snippet": findings.quoter.sentence(entity, NOTE_NLP["snippet"]),
            "offset": entity.start,
            "lexical_variant": findings.quoter.words(entity) or entity.type,
            "note_nlp_concept_id": concepts[0] if len(concepts) == 1 else _NO_CONCEPT,
            "term_exists": None if exists is None else "NY"[exists],
            "term_temporal": drug and _TEMPORAL.get(drug.status or ""),
            "term_modifiers": _modifiers(entity, drug, links[entity.id]),
        }


def _exists(entity: Entity, findings: Findings) -> bool | None:
    """Whether the patient has or had it. None where the note leaves that open."""
    if not happened(entity):
        return False
    if entity.id in findings.medications:
        return findings.medications[entity.id].was_taken
    links = findings.drugs_of.get(entity.id, [])
    if not links or any(drug.was_taken for _, drug in links):
        return True
    if any(role == "ade" and drug.status != "other" for role, drug in links):
        return True
    # The reason for a drug that was not taken may or may not be something that the patient has.
    is_foreign = all(role in DOSING_ROLES or drug.status == "other" for role, drug in links)
    return False if is_foreign else None


def _modifiers(entity: Entity, drug: Medication | None, links: list[Record]) -> str:
    """JSON that fits its column. If lists must be shortened for that, it says so."""
    own = {"type": entity.type, "end": entity.end}
    stated: Record = {
        "spans": entity.spans if len(entity.spans) > 1 else None,
        "probability": entity.score and round(entity.score, 4),
        "links": links,
    }
    if drug is not None:
        name, taken = drug.name, drug.prescription
        stated |= {"ingredients": name.ingredients, "concept_ids": name.concept_ids}
        for field in ("daily_dose", "daily_dose_max", "daily_dose_unit", "days_between_doses"):
            stated[field] = getattr(taken, field)
        stated["as_needed"] = drug.as_needed
    stated = {key: value for key, value in stated.items() if value not in (None, (), [])}
    whole = own | dict(entity.attributes) | own | stated
    while len(text := json.dumps(whole)) > _MAX_MODIFIERS:
        key = max(whole, key=lambda key: len(key) + len(json.dumps(whole[key])))
        value = whole.pop(key)
        if isinstance(value, list | tuple) and len(value) > 1:
            whole[key] = value[: len(value) // 2]
        whole["truncated"] = True
    return text


def _exposures(findings: Findings, written: datetime) -> Iterator[Record]:
    """One for each ingredient of each order in force when the note ends, as last prescribed."""
    names = (drug.name for drug in findings.medications.values())
    concepts = {k: v for n in names for k, v in zip(n.ingredients, n.concept_ids, strict=False)}
    active = {}
    for key, regimen in regimens(findings, written.date()).items():
        for order in regimen.orders:
            drug = findings.medications[order.prescribed.entity_id]
            concept = concepts.get(key, _NO_CONCEPT)
            active[drug.entity.id, concept] = drug, concept, order.prescribed.course_end
    for drug, concept, course_end in active.values():
        taken = drug.prescription
        routes = " ".join(map(findings.quoter.words, drug.parts.get("route", ())))
        unknown_route = _NO_CONCEPT if routes else None
        start = written.replace(tzinfo=None, microsecond=0)
        yield {
            "drug_concept_id": concept,
            "drug_exposure_start_date": start.date(),
            "drug_exposure_start_datetime": None if start.time() == time() else start,
            # Without a stated course, the note vouches for its own day only.
            "drug_exposure_end_date": course_end or start.date(),
            "drug_type_concept_id": _FROM_NLP,
            "sig": findings.sig(drug),
            "route_concept_id": taken.route.concept_id if taken.route else unknown_route,
            "drug_source_value": drug.words,
            "route_source_value": routes,
            "dose_unit_source_value": taken.amount and taken.amount.unit,
        }
