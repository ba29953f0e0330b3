"""FHIR R4: MedicationStatement, AdverseEvent and AllergyIntolerance, as NDJSON."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from medrel.document import Entity
from medrel.files import atomic_file, atomic_folder
from medrel.normalization.doses import Quantity
from medrel.outputs.dates import PatientColumns
from medrel.outputs.findings import Findings, Medication, happened, qualifiers
from medrel.outputs.regimen import regimens

RESOURCES = ("MedicationStatement", "AdverseEvent", "AllergyIntolerance")

_STATUSES = {
    "active": "active",
    "stopped": "stopped",
    "past": "completed",
    "proposed": "intended",
    "not_taken": "not-taken",
}
_SEVERITIES = ("mild", "moderate", "severe")
_RXNORM = "http://www.nlm.nih.gov/research/umls/rxnorm"
_SNOMED = "http://snomed.info/sct"
_UCUM = "http://unitsofmeasure.org"
_HL7 = "http://terminology.hl7.org/CodeSystem"
_DERIVATION = "http://hl7.org/fhir/StructureDefinition/derivation-reference"
_VALID_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9.-]{0,63}")

Json = dict[str, Any]


def write_fhir(
    notes: Iterable[Findings], dest: Path, patients: PatientColumns, event_types: Collection[str]
) -> None:
    """Write a file per kind of resource. Mentions of `event_types` are events even unlinked."""
    with atomic_folder(dest) as folder, ExitStack() as stack:
        files = {k: stack.enter_context(atomic_file(folder / f"{k}.ndjson")) for k in RESOURCES}
        for findings in notes:
            for resource in _Resources(findings, patients).all(event_types):
                files[resource["resourceType"]].write(json.dumps(resource) + "\n")


class _Resources:
    """The resources of one note."""

    def __init__(self, findings: Findings, patients: PatientColumns) -> None:
        self._findings, self._words = findings, findings.quoter.words
        note = findings.note
        self._person = patients.person_of(note)
        self._patient = _reference("Patient", self._person)
        self._document = _reference("DocumentReference", note.id)
        written = patients.date_of(note)
        # FHIR takes a time only with its zone.
        self._date = (written if written.tzinfo else written.date()).isoformat()
        self._regimens = regimens(findings, written.date())
        entities = note.entities_by_id()
        self._severities = defaultdict(set)
        for relation in note.relations:
            if relation.tail not in findings.medications:
                self._severities[relation.tail].add(self._words(entities[relation.head]).lower())

    def all(self, event_types: Collection[str]) -> Iterator[Json]:
        findings = self._findings
        for drug in findings.medications.values():
            if drug.status == "allergy":
                yield self._allergy(drug)
            elif drug.status != "other":
                yield self._statement(drug)
        for entity in sorted(filter(happened, findings.note.entities), key=lambda e: e.spans):
            drugs = [drug for role, drug in findings.drugs_of.get(entity.id, ()) if role == "ade"]
            # What is put down only to someone else's drug did not happen to this patient.
            suspects = [drug for drug in drugs if drug.status != "other"]
            if suspects or (entity.type in event_types and not drugs):
                yield self._event(entity, suspects)

    def _statement(self, drug: Medication) -> Json:
        stopped_for = drug.events if drug.status == "stopped" else []
        reasons = filter(happened, drug.parts.get("reason", ()))
        dosage = self._dosage(drug)
        ends = drug.status == "active" and self._is_stopped(drug)
        return self._resource(
            "MedicationStatement",
            drug.entity,
            status=_STATUSES.get(drug.status or "", "unknown"),
            statusReason=[self._concept(event) for event in stopped_for],
            medicationCodeableConcept=_drug_concept(drug),
            subject=self._patient,
            effectivePeriod={"end": self._date} if ends else None,
            dateAsserted=self._date,
            derivedFrom=[self._document],
            reasonCode=[self._concept(reason) for reason in reasons],
            note=self._sentence(drug.entity),
            dosage=dosage and [dosage],
        )

    def _is_stopped(self, drug: Medication) -> bool:
        """Whether the note stops what this mention lists."""
        return all(self._regimens[key].status == "stopped" for key in drug.keys)

    def _allergy(self, drug: Medication) -> Json:
        reactions = (
            _element(manifestation=[self._concept(event)], severity=self._severity(event))
            for event in drug.events
        )
        return self._resource(
            "AllergyIntolerance",
            drug.entity,
            clinicalStatus=_coded("allergyintolerance-clinical", "active"),
            verificationStatus=_coded("allergyintolerance-verification", "unconfirmed"),
            category=["medication"],
            code=_drug_concept(drug),
            patient=self._patient,
            recordedDate=self._date,
            note=self._sentence(drug.entity),
            reaction=list(reactions),
        )

    def _event(self, event: Entity, suspects: list[Medication]) -> Json:
        causality = [{"assessment": {"text": remark}} for remark in qualifiers(event)]
        contained, instances = [], []
        for drug in suspects:
            id = self._id(drug.entity)
            target = f"MedicationStatement/{id}"
            if drug.status == "allergy":  # An AllergyIntolerance cannot be a suspect.
                target = f"#{id}"
                contained.append(
                    _element(resourceType="Medication", id=id, code=_drug_concept(drug))
                )
            instances.append(_element(reference=target, display=drug.words))
        severity = self._severity(event)
        return self._resource(
            "AdverseEvent",
            event,
            contained=contained,
            actuality="actual",
            event={"text": self._words(event) or event.type},
            subject=self._patient,
            recordedDate=self._date,
            severity=severity and _coded("adverse-event-severity", severity),
            suspectEntity=[_element(instance=each, causality=causality) for each in instances],
            referenceDocument=[self._document],
        )

    def _dosage(self, drug: Medication) -> Json:
        taken = drug.prescription
        repeat = _amount("bounds", "Duration", self._findings.course(drug))
        if schedule := taken.schedule:
            repeat |= _element(
                frequency=schedule.frequency,
                frequencyMax=schedule.frequency_max,
                period=schedule.period,
                periodMax=schedule.period_max,
                periodUnit=schedule.period_unit,
                dayOfWeek=list(schedule.days_of_week),
                when=list(schedule.when),
            )
        amounts = _amount("dose", "Quantity", taken.amount) | _amount(
            "rate", "Quantity", taken.rate
        )
        route = _element(
            coding=taken.route and [{"system": _SNOMED, "code": taken.route.snomed}],
            text=" ".join(map(self._words, drug.parts.get("route", ()))).strip(),
        )
        return _element(
            extension=[place for part in drug.dosing for place in self._places(part)],
            text=self._findings.sig(drug),
            timing=repeat and {"repeat": repeat},
            asNeededBoolean=drug.as_needed,
            route=route,
            doseAndRate=amounts and [amounts],
        )

    def _resource(self, kind: str, mention: Entity, **fields: Any) -> Json:
        places = self._places(mention)
        return _element(resourceType=kind, id=self._id(mention), extension=places, **fields)

    def _id(self, entity: Entity) -> str:
        """The same for the same mention in every run, so that loading twice adds nothing."""
        note = self._findings.note
        return _digest(json.dumps([self._person, note.id, entity.id, entity.type, entity.spans]))

    def _concept(self, entity: Entity) -> Json:
        return _element(extension=self._places(entity), text=self._findings.described(entity))

    def _places(self, entity: Entity) -> list[Json]:
        """Where each of a mention's fragments lies in the note."""
        return [
            {
                "url": _DERIVATION,
                "extension": [
                    {"url": "reference", "valueReference": self._document},
                    {"url": "offset", "valueInteger": start},
                    {"url": "length", "valueInteger": end - start},
                ],
            }
            for start, end in entity.spans
        ]

    def _sentence(self, entity: Entity) -> list[Json]:
        sentence = self._findings.quoter.sentence(entity)
        return [{"text": sentence}] if sentence else []

    def _severity(self, event: Entity) -> str | None:
        stated = self._severities[event.id].intersection(_SEVERITIES)
        return stated.pop() if len(stated) == 1 else None


def _element(**fields: Any) -> Json:
    """The fields that have a value. FHIR allows no null, and nothing empty."""
    return {name: value for name, value in fields.items() if value or value == 0}


def _reference(kind: str, source_id: str) -> Json:
    """A reference by the source's id, or by its digest if FHIR does not allow it as an id."""
    id = source_id if _VALID_ID.fullmatch(source_id) else _digest(source_id)
    identifier = _element(value=source_id.strip() and source_id)
    return _element(reference=f"{kind}/{id}", identifier=identifier)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def _coded(system: str, code: str) -> Json:
    return {"coding": [{"system": f"{_HL7}/{system}", "code": code}]}


def _drug_concept(drug: Medication) -> Json:
    coded = zip(drug.name.rxcuis, drug.name.ingredients, strict=False)
    return _element(
        coding=[{"system": _RXNORM, "code": code, "display": name} for code, name in coded],
        text=drug.words or drug.entity.type,
    )


def _amount(field: str, single: str, amount: Quantity | None) -> Json:
    """A choice field such as `dose[x]`: `doseRange`, or `dose` with the type `single`."""
    if amount is None:
        return {}
    unit = _element(unit=amount.unit, system=amount.ucum and _UCUM, code=amount.ucum)
    low = {"value": amount.value, **unit}
    if amount.maximum is None:
        return {field + single: low}
    return {f"{field}Range": {"low": low, "high": {"value": amount.maximum, **unit}}}
