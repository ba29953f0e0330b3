"""Prediction times, side by side in one process. Run this on an idle machine."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter

from matplotlib.figure import Figure

from benchmarks.meter import timed
from benchmarks.runs import LENGTH, Runs, f1
from medrel import Document, Extractor
from medrel.cli import main as medrel
from medrel.display import markdown_table
from medrel.models.encoder_model import EncoderModel
from medrel.models.loading import load_model
from medrel.study.outcome import SYSTEMS


def lengths(runs: Runs) -> Iterator[str]:
    """Both models are trained at one length, and given each limit when they predict."""
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots(subplot_kw={"xscale": "log", "xlabel": "Seconds", "ylabel": "F1"})
    rows = []
    for corpus, limits in (("phaedra", (48, LENGTH, 512)), ("tac", (LENGTH,))):
        gold, points = runs.test_notes(corpus), {}
        for system in ("edge", "shared"):
            model = runs.model(corpus, system)
            model.annotate([note for note in gold if note.relations][:1])
            for limit in limits:
                model.set_max_lengths(dict.fromkeys(model.schema.relation_names, limit))
                predicted, seconds = timed(partial(model.annotate, gold))
                points[system, limit] = seconds, f1(gold, predicted)
            if corpus == "phaedra":
                line = zip(*(points[system, limit] for limit in limits), strict=True)
                axes.plot(*line, "o-" if system == "edge" else "s-", label=SYSTEMS[system])
                for limit in limits:
                    above = limit != LENGTH  # The shared model's points lie close together.
                    axes.annotate(
                        str(limit),
                        points[system, limit],
                        (0, 7 if above else -14),
                        textcoords="offset points",
                        ha="center",
                    )
        for limit in limits:
            (pair_time, pair_f1), (time, score) = points["edge", limit], points["shared", limit]
            times = [f"{pair_time:.1f}", f"{time:.2f}", f"{pair_time / time:.1f}"]
            rows.append([corpus, limit, f"{pair_f1:.3f}", f"{score:.3f}", *times])
    axes.margins(0.12, 0.2)
    axes.legend(title="phaedra, by length limit")
    figure.savefig(runs.output_dir / "f1-against-time.png", dpi=110)
    header = ["Corpus", "Length", "Pair F1", "Shared F1", "Pair, s", "Shared, s", "Ratio"]
    yield markdown_table(header, rows)


def long_notes(runs: Runs) -> Iterator[str]:
    note = max(runs.test_notes("tac"), key=lambda note: len(note.relations))
    rows = []
    for system in ("shared", "transformer"):
        model = runs.model("tac", system)
        short, long = (timed(partial(model.annotate, [_repeated(note, n)]))[1] for n in (1, 10))
        rows.append([system, f"{short:.2f}", f"{long:.2f}", f"{long / short:.1f}"])
    yield markdown_table(
        ["Model", f"{len(note.text):,} characters, s", "Ten times, s", "Ratio"], rows
    )


def _repeated(note: Document, times: int) -> Document:
    size = len(note.text)
    entities = tuple(
        replace(e, id=f"{e.id}.{n}", spans=tuple((a + n * size, b + n * size) for a, b in e.spans))
        for n in range(times)
        for e in note.entities
    )
    return Document(note.id, note.text * times, entities)


def exported(runs: Runs, corpus: str, system: str) -> Path:
    folder = runs.output_dir / corpus / f"{system}-int8"
    if not folder.exists():
        medrel(["export", str(runs.folder(corpus, system)), "--out", str(folder), "--int8"])
    return folder


def pipeline(runs: Runs) -> Iterator[str]:
    """From raw text to the medication table, on phaedra."""
    gold = runs.test_notes("phaedra")
    raw = [Document(note.id, note.text) for note in gold]
    models = {name: runs.model("phaedra", name) for name in ("transformer", "shared", "edge")}
    int8 = {name: load_model(exported(runs, "phaedra", name)) for name in ("transformer", "shared")}
    rows, slowest = [], None
    for name, tagger, linker in (
        ("Tagger and pair, float32", models["transformer"], models["edge"]),
        ("Tagger and shared, float32", models["transformer"], models["shared"]),
        ("Tagger and shared, int8", int8["transformer"], int8["shared"]),
    ):
        watches = [_Stopwatch(tagger), _Stopwatch(linker)]
        started = perf_counter()
        _, seconds = timed(partial(Extractor(*watches).table, raw))
        share = sum(watch.in_encoder for watch in watches) / (perf_counter() - started)
        found = [watches[1].annotated[note.id] for note in gold]
        slowest = slowest or seconds
        scores = [f"{f1(gold, found, of):.3f}" for of in ("entities", "relations")]
        rows.append([name, *scores, f"{seconds:.2f}", f"{slowest / seconds:.1f}", f"{share:.0%}"])
    header = ["Pipeline", "Entity F1", "Relation F1", "Seconds", "Speed", "In the encoders"]
    yield markdown_table(header, rows)


class _Stopwatch:
    """A model that keeps its output, and the time spent inside its transformer."""

    def __init__(self, model: EncoderModel):
        self.model, self.schema, self.needs, self.sets = (
            model,
            model.schema,
            model.needs,
            model.sets,
        )
        self.annotated: dict[str, Document] = {}
        self.in_encoder = 0.0

    def annotate(self, documents: Sequence[Document]) -> list[Document]:
        transformer = self.model.encoder.transformer
        with (
            transformer.register_forward_pre_hook(lambda *_: self._add(-perf_counter())),
            transformer.register_forward_hook(lambda *_: self._add(perf_counter())),
        ):
            annotated = self.model.annotate(documents)
        self.annotated |= {document.id: document for document in annotated}
        return annotated

    def _add(self, seconds: float) -> None:
        self.in_encoder += seconds
