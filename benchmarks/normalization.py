"""Ingredient coverage, agreement with RxNorm, and daily doses from raw text.

python -m benchmarks.normalization SHARED [--model starter] [--notes FILE] [--doses FILE]
"""

import argparse
import csv
import json
import math
from collections import Counter
from pathlib import Path

from medrel import Extractor
from medrel.formats import read_documents
from medrel.normalization.names import Normalizer


def rxnorm_names(folder: Path) -> dict[str, set[str]]:
    """The ingredients of each of RxNorm's ingredient and brand names, in lower case."""

    def rows(name: str) -> list[dict[str, str]]:
        lines = (folder / name).read_text(encoding="utf-8").lower().splitlines()
        return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))

    brands = {row["brand"]: set(row["ingredients"].split("|")) for row in rows("rxnorm_brands.tsv")}
    concepts = rows("rxnorm_concepts.tsv")
    return brands | {row["name"]: {row["name"]} for row in concepts if row["tty"] == "in"}


def report_names(notes: Path, rxnorm: dict[str, set[str]]) -> None:
    normalizer = Normalizer()
    mentions = [
        " ".join(note.text_of(entity).lower().split())
        for note in read_documents(notes)
        for entity in note.entities
        if entity.type == "Drug"
    ]
    names = [(mention, normalizer(mention)) for mention in mentions]
    # The notes do not say which mentions are classes, so every unknown one counts as a miss.
    particular = [name for _, name in names if name.ingredients or not name.classes]
    print(f"{len(names)} drug mentions, {len(names) - len(particular)} of them known classes")
    print(share("Others with an ingredient", [bool(name.ingredients) for name in particular]))
    listed = [(set(name.ingredients), rxnorm[text]) for text, name in names if text in rxnorm]
    print(share("RxNorm names with an ingredient", [bool(ours) for ours, _ in listed]))
    print(share("Of those, the same as RxNorm's", [ours == its for ours, its in listed if ours]))


def report_doses(path: Path, model: str) -> None:
    cases = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    rows = (
        Extractor.from_pretrained(model=model).table([case["text"] for case in cases]).to_pylist()
    )
    stated, wrong, as_needed = [], Counter[str](), []
    for number, case in enumerate(cases, 1):
        own = [row for row in rows if row["note_id"] == str(number)]
        right = [is_right(row, case) for row in own if row["daily_dose"] is not None]
        wrong[case["text"]] += right.count(False)
        as_needed.append(any(row["as_needed"] for row in own) == case["as_needed"])
        if case["daily_dose"] is not None:
            stated.append(any(right))
        if not all(right) or (case["daily_dose"] is not None and not right):
            print(f"  {'wrong' if right else 'missed'}: {case['text']}")
    print(share("Stated doses right", stated))
    print(f"Wrong doses: {wrong.total()} in {len(cases)} prescriptions")
    print(share("As-needed use right", as_needed))


def is_right(row: dict, case: dict) -> bool:
    return row["daily_dose_unit"] == case["unit"] and all(
        math.isclose(row[name] or 0, case[name] or 0, rel_tol=1e-3)
        for name in ("daily_dose", "daily_dose_max")
    )


def share(label: str, outcomes: list[bool]) -> str:
    return f"{label}: {sum(outcomes)} of {len(outcomes)}, {sum(outcomes) / len(outcomes):.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="holds corpora/notes, vocabulary and doses.jsonl")
    parser.add_argument("--model", default="starter", help="finds the prescriptions' mentions")
    parser.add_argument("--notes", type=Path, help="labelled notes, in place of the test split")
    parser.add_argument("--doses", type=Path, help="prescriptions, in place of doses.jsonl")
    options = parser.parse_args()
    notes = options.notes or options.shared / "corpora/notes/test.jsonl"
    report_names(notes, rxnorm_names(options.shared / "vocabulary"))
    report_doses(options.doses or options.shared / "doses.jsonl", options.model)


if __name__ == "__main__":
    main()
