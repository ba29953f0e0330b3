"""Invented notes with inline annotations, and `medrel convert` on them, for the outputs' tests."""

import csv
import json
import re
from pathlib import Path

from medrel import Document, Entity, Relation
from medrel.cli import main
from medrel.formats import Origin, write_documents
from medrel.schema import ASSERTIONS, CLINICAL, STATUSES

_TYPES = {"str": "Strength", "qty": "Dosage", "form": "Form", "route": "Route"}
_TYPES |= {"freq": "Frequency", "dur": "Duration", "why": "Reason"}


def note(markup, id="1", person="12", date="2026-03-01", **meta):
    """`{words|label}` is a mention: a drug's status, an event's assertion, or `str`, `why`...

    It is linked to the last drug, or with `>2` to the second, or with `>0` to none.
    `@0.3` gives its probability, and `~0.3` its link's.
    """
    text, entities, links, drugs = "", [], [], []
    for plain, words, label in re.findall(r"([^{]*)(?:\{([^|]*)\|([^}]*)\})?", markup):
        text += plain
        if not label:
            continue
        name, own = re.match(r"\w+", label)[0], f"T{len(entities) + 1}"
        score, link_score = (float((re.findall(f"{c}([.0-9]+)", label) or [0.9])[0]) for c in "@~")
        kind, attributes = _TYPES.get(name, "Drug"), {}
        if name in STATUSES:
            attributes = {"status": name}
        elif name in ASSERTIONS:
            kind, attributes = "ADE", {"assertion": name}
        if kind == "Drug":
            drugs.append(own)
        else:
            for number in re.findall(r">(\d)", label) or [len(drugs)]:
                links.append((f"{kind}-Drug", own, int(number), link_score))
        span = (len(text), len(text) + len(words))
        entities.append(Entity(own, kind, (span,), score, attributes=attributes))
        text += words
    relations = (Relation(kind, own, drugs[n - 1], score) for kind, own, n, score in links if n)
    meta = {"person_id": person, "note_date": date} | meta
    return Document(id, text, tuple(entities), tuple(relations), meta)


EVERY_KIND = note(
    "{Zestril|active} {10 mg|str} {p.o.|route} {b.i.d.|freq} for {hypertension|why}. "
    "No {cough|absent}, but {dizziness|possible}. Call if there is {angioedema|hypothetical}.\n"
    "Stopped {Lipitor|stopped} for {myalgia|present}. Had {prednisone|past}.\n"
    "May add {metformin|proposed}. Denies {ibuprofen|not_taken}.\n"
    "Allergies: {amoxicillin|allergy} ({hives|present}).\n"
    "Her mother took {warfarin|other} {5 mg|str} and had a {bleed|other_person}."
)


def convert(notes, out, *flags, schema=CLINICAL):
    """Run `medrel convert` in the working directory, and give its exit status."""
    write_documents(notes, "found.jsonl", "jsonl", origin=Origin(schema))
    try:
        return main(["convert", "found.jsonl", "--out", out, *flags])
    except SystemExit as stop:
        return stop.code


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def table(notes, *flags, schema=CLINICAL):
    """The rows of the CSV that `convert` writes."""
    assert convert(notes, "table.csv", *flags, schema=schema) == 0
    return read_csv("table.csv")


def pick(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def read_ndjson(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def athena():
    """A folder shaped like an Athena download, with two ingredients under invented ids."""
    concept = "concept_id concept_name domain_id vocabulary_id concept_class_id standard_concept"
    concept += " concept_code valid_start_date valid_end_date invalid_reason"
    link = (
        "concept_id_1 concept_id_2 relationship_id valid_start_date valid_end_date invalid_reason"
    )
    rows = (
        f"{id}\t{name}\tDrug\tRxNorm\tIngredient\tS\t{code}\t19700101\t20991231\t\n"
        for id, name, code in ((901, "lisinopril", 11), (902, "hydrochlorothiazide", 22))
    )
    Path("athena").mkdir()
    Path("athena/CONCEPT.csv").write_text("\t".join(concept.split()) + "\n" + "".join(rows))
    Path("athena/CONCEPT_RELATIONSHIP.csv").write_text("\t".join(link.split()) + "\n")
    return ["--vocabulary", "athena"]
