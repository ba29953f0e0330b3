"""F1 of every system, F1 by distance, and calibration. All on the test splits."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.nearest import link_to_nearest
from benchmarks.runs import BASELINE_SEEDS, ENTITY_SYSTEMS, LENGTH, SEEDS, Runs, f1
from data_builders import load_corpus
from medrel import Document, Extractor
from medrel.display import markdown_table
from medrel.formats import read_documents
from medrel.inference.candidates import relation_lengths
from medrel.scoring import Counts, exact_relation_keys, score_documents
from medrel.study.outcome import SYSTEMS, Spread
from medrel.text.tokens import TokenizedNote, tokenize_notes
from medrel.training.folders import predictions_folder

_BANDS = ((0, 16), (17, 32), (33, 64), (65, LENGTH), (LENGTH + 1, 10**9))


def systems(runs: Runs) -> Iterator[str]:
    columns = [_corpus_column(runs, corpus) for corpus in SEEDS]
    rows = ([name, *(column[name] for column in columns)] for name in columns[0])
    yield markdown_table(["F1", *SEEDS], rows)


def _corpus_column(runs: Runs, corpus: str) -> dict[str, str]:
    notes = load_corpus("brat", runs.corpora / corpus, 1).notes
    gold = notes["test"]
    floor = f1(gold, link_to_nearest(notes["train"], gold))
    column = {"Relations: nearest drug or partner": f"{floor:.3f}"}
    for system in ("svm", "random", "edge", "shared"):
        seeds = SEEDS[corpus] if system in ("edge", "shared") else BASELINE_SEEDS[system][corpus]
        scores = [runs.results(corpus, system, seed)["predict_f1"] for seed in seeds]
        column[f"Relations: {SYSTEMS[system]}"] = str(Spread(scores)) if scores else ""
    for system in ENTITY_SYSTEMS:
        results = runs.results(corpus, system)
        column[f"Entities: {system}"] = f"{results['predict_f1']:.3f}"
        column[f"Entities, relaxed: {system}"] = f"{results['predict_relaxed_f1']:.3f}"
    for tagger, linker in (("bilstm-crf", "svm"), ("transformer", "shared")):
        extractor = Extractor(runs.model(corpus, tagger), runs.model(corpus, linker))
        found = list(extractor.pipe(Document(note.id, note.text) for note in gold))
        column[f"End to end: {tagger}, {linker}"] = f"{f1(gold, found):.3f}"
    return column


def by_distance(runs: Runs) -> Iterator[str]:
    """Counts are pooled over seeds."""
    rows = []
    for corpus, seeds in SEEDS.items():
        tokenizer = runs.model(corpus, "shared").tokenizer
        gold = tokenize_notes(runs.test_notes(corpus), tokenizer)
        predicted = {
            (system, seed): tokenize_notes(
                list(read_documents(predictions_folder(runs.folder(corpus, system, seed)))),
                tokenizer,
            )
            for system in ("edge", "shared")
            for seed in seeds
        }
        for band in _BANDS:
            expected = [_within(note, band) for note in gold]
            totals = {"edge": Counts(), "shared": Counts()}
            for (system, _), notes in predicted.items():
                found = [_within(note, band) for note in notes]
                totals[system] += score_documents(expected, found)["relations"].overall
            if count := (totals["edge"].tp + totals["edge"].fn) // len(seeds):
                name = f"over {LENGTH}" if band == _BANDS[-1] else "{} to {}".format(*band)
                rows.append([corpus, name, count, *(f"{t.f1:.3f}" for t in totals.values())])
    yield markdown_table(["Corpus", "Pair length", "Gold", "Pair, Edge", "Shared"], rows)


def _within(note: TokenizedNote, band: tuple[int, int]) -> Document:
    document, lengths = note.document, relation_lengths(note)
    kept = (r for r, n in zip(document.relations, lengths, strict=True) if band[0] <= n <= band[1])
    return replace(document, relations=tuple(kept))


def calibration(runs: Runs) -> Iterator[str]:
    """How often a predicted relation is right, by its score. Pooled over seeds."""
    gold, scores, right = runs.test_notes("phaedra"), [], []
    for seed in SEEDS["phaedra"]:
        predicted = runs.model("phaedra", "shared", seed).annotate(gold)
        for expected, found in zip(gold, predicted, strict=True):
            known = set(exact_relation_keys(expected))
            scores += [relation.score for relation in found.relations]
            right += [key in known for key in exact_relation_keys(found)]
    edges = np.array([0.2, 0.4, 0.6, 0.8, 0.9, 1])
    bins = np.digitize(scores, edges[1:-1])
    rows, error = [], 0.0
    for number in np.unique(bins):
        mean, share = (np.mean(values, where=bins == number) for values in (scores, right))
        error += abs(mean - share) * np.mean(bins == number)
        name = f"{edges[number]} to {edges[number + 1]}"
        rows.append([name, np.sum(bins == number), f"{mean:.2f}", f"{share:.2f}"])
    yield markdown_table(["Score", "Relations", "Mean score", "Share right"], rows)
    yield f"Expected calibration error: {error:.3f}"
