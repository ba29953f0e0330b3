"""The trained models that the benchmarks measure. Folders are named as `run_study.py` does."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import run_ner
import run_relation
from data_builders import load_corpus
from medrel.document import Document
from medrel.models.base import NoteModel
from medrel.models.loading import load_model
from medrel.scoring import score_documents
from medrel.study.resuming import finish_run
from medrel.training.starting_point import SMALL_ENCODER

LENGTH = 128
SEEDS = {"phaedra": (1, 2, 3), "maccrobat": (1,), "tac": (1,)}
BASELINE_SEEDS: dict[str, dict[str, tuple[int, ...]]] = {
    "svm": {"phaedra": (1, 2), "maccrobat": (1,), "tac": (1,)},
    "random": {"phaedra": (1, 2), "maccrobat": (), "tac": ()},
}
_ENCODER = f"--model_name_or_path {SMALL_ENCODER}"
_PAIR = f"{_ENCODER} --max_seq_length {LENGTH} --num_train_epochs 5 --learning_rate 1e-4"
RELATION_SYSTEMS = {
    "svm": "--architecture svm",
    "random": f"{_PAIR} --sampler random",
    "edge": f"{_PAIR} --sampler edge",
    "shared": f"{_ENCODER} --max_seq_length {LENGTH} --architecture shared",
    "joint": "--architecture joint --eval_strategy no",
}
ENTITY_SYSTEMS = {"bilstm-crf": "--architecture bilstm-crf", "transformer": _ENCODER}
# tac has three times the text of the others.
_SHORTER = {("tac", "transformer"): 2, ("tac", "bilstm-crf"): 20}


@dataclass(frozen=True)
class Runs:
    corpora: Path
    output_dir: Path
    peer_python: Path | None = None
    """The Python of an environment in which `peer.py` runs."""

    def results(self, corpus: str, system: str, seed: int = 1) -> dict[str, Any]:
        script = run_relation if system in RELATION_SYSTEMS else run_ner
        flags = ["--dataset", "jsonl" if corpus == "negex" else "brat", "--seed", str(seed)]
        flags += ["--data_dir", str(self.corpora / corpus)]
        flags += (RELATION_SYSTEMS | ENTITY_SYSTEMS)[system].split()
        if epochs := _SHORTER.get((corpus, system)):
            flags += ["--num_train_epochs", str(epochs)]
        return finish_run(script.main, flags, self._folder(corpus, system, seed))

    def folder(self, corpus: str, system: str, seed: int = 1) -> Path:
        self.results(corpus, system, seed)
        return self._folder(corpus, system, seed)

    def model(self, corpus: str, system: str, seed: int = 1) -> NoteModel:
        return load_model(self.folder(corpus, system, seed), device="cpu")

    def test_notes(self, corpus: str) -> list[Document]:
        return load_corpus("brat", self.corpora / corpus, 1).notes["test"]

    def _folder(self, corpus: str, system: str, seed: int) -> Path:
        has_length = "--max_seq_length" in RELATION_SYSTEMS.get(system, "")
        return self.output_dir / corpus / f"{system}{f'-{LENGTH}' * has_length}-seed{seed}"


def f1(gold: list[Document], predicted: list[Document], of: str = "relations") -> float:
    return score_documents(gold, predicted)[of].overall.f1
