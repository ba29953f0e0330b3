"""The joint network in ONNX Runtime, with no torch."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer

from medrel.inference.joint.annotator import JointAnnotator, Result
from medrel.inference.joint.mentions import Floats
from medrel.inference.joint.notes import Reading
from medrel.inference.joint.settings import JointSettings
from medrel.inference.sessions import open_session, usable_cores
from medrel.text.tokens import Flags, Indices, as_plain_text

GRAPHS = ("screen", "encoder", "heads")
TABLE = "token_embeddings"
"""The graphs take the embedding table as an input, so that the folder holds it only once."""


class OnnxNetwork:
    """Runs one window at a time on one core, so int8 scales depend on that window alone."""

    def __init__(self, graphs: Path, table: NDArray) -> None:
        self._sessions = {name: open_session(graphs / f"{name}.onnx") for name in GRAPHS}
        self._table = {TABLE: table}
        self._cores = usable_cores()
        self._thread = threading.local()

    def screen(self, ids: Indices, features: Flags) -> Floats:
        inputs = {"ids": ids, "features": features, **self._table}
        logits: Floats = self._sessions["screen"].run(None, inputs)[0]
        return logits

    def encode(self, reading: Reading) -> tuple[Floats, Floats]:
        def run(window: tuple[int, int]) -> Any:
            return self._sessions["encoder"].run(None, reading.inputs(*window) | self._table)

        vectors, tags = zip(*self.each(run, reading.windows), strict=True)
        return np.concatenate(vectors), np.concatenate(tags)

    def heads(self, vectors: Floats, inputs: Mapping[str, NDArray]) -> tuple[Floats, Floats]:
        attributes, links = self._sessions["heads"].run(None, {"vectors": vectors, **inputs})
        return attributes, links

    def each(self, work: Callable[[Any], Result], items: Sequence[Any]) -> Iterable[Result]:
        """The cores share the notes or, when there is one note, its windows."""
        if min(self._cores, len(items)) < 2 or getattr(self._thread, "is_worker", False):
            return map(work, items)
        pool = ThreadPoolExecutor(self._cores, "medrel", setattr, (self._thread, "is_worker", True))
        try:
            return list(pool.map(work, items))
        finally:
            pool.shutdown(cancel_futures=True)


def open_joint_model(folder: Path, config: Mapping[str, Any]) -> JointAnnotator:
    with safe_open(folder / "model.safetensors", "numpy") as weights:
        table = weights.get_tensor(config["embedding_table"]).astype(np.float32, copy=False)
    tokenizer = as_plain_text(Tokenizer.from_file(str(folder / "tokenizer.json")))
    network = OnnxNetwork(folder, table)
    return JointAnnotator(JointSettings.of(config), tokenizer, network, config["provenance"] or {})
