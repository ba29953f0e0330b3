"""The fastest peer: a drug dictionary with medspaCy's context and section rules. It finds no links.

Run it with the Python of an environment that has medspacy and drug-named-entity-recognition:
`python peer.py notes.csv table.csv`
"""

import csv
import sys
from pathlib import Path

import medspacy
from drug_named_entity_recognition import find_drugs
from loguru import logger
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans


@Language.component("drug_dictionary")
def drug_dictionary(note: Doc) -> Doc:
    found = find_drugs([token.text for token in note])
    note.ents = filter_spans(Span(note, first, last, "DRUG") for _, first, last in found)
    return note


def main(source: str, dest: str) -> None:
    logger.remove()  # The sentence splitter would log every token.
    pipeline = medspacy.load(medspacy_enable=["medspacy_pyrush", "medspacy_context"])
    pipeline.add_pipe("drug_dictionary", before="medspacy_context")
    pipeline.add_pipe("medspacy_sectionizer")
    with Path(source).open(newline="") as notes, Path(dest).open("w", newline="") as table:
        rows = ((row["text"], row["id"]) for row in csv.DictReader(notes))
        for note, note_id in pipeline.pipe(rows, as_tuples=True):
            csv.writer(table).writerows(
                (note_id, d.text, d._.is_negated, d._.is_historical, d._.section_category)
                for d in note.ents
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
