"""UArizona's relation system: one RBF SVM per relation type.

The support vectors are kept as tensors, so the model is saved like any other and needs no pickle.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit
from sklearn.metrics.pairwise import rbf_kernel
from torch import Tensor, nn
from transformers import AutoModel

from medrel.document import Document
from medrel.inference.relations import with_gold_relations, with_relations
from medrel.models.base import NoteModel
from medrel.models.baselines.svm_features import NearbyPairs
from medrel.models.baselines.vocabulary import Vocabulary
from medrel.models.configs import SvmConfig

_ROWS_AT_ONCE = 1024


class Classifier(nn.Module):
    """One relation type's RBF SVM.

    Its support vectors are a CSR matrix, held as `values`, `columns` and `row_starts`.
    """

    values: Tensor
    columns: Tensor
    row_starts: Tensor

    def __init__(self, vectors: int, values: int, **settings: float):
        super().__init__()
        self.settings = settings
        self.weights = nn.Parameter(torch.zeros(vectors), requires_grad=False)
        self.register_buffer("values", torch.zeros(values))
        self.register_buffer("columns", torch.zeros(values, dtype=torch.int32))
        self.register_buffer("row_starts", torch.zeros(vectors + 1, dtype=torch.int32))

    def margins(self, features: sparse.csr_array) -> NDArray[np.float64]:
        weights = self.weights.cpu().numpy()
        margins = np.full(features.shape[0], self.settings["intercept"])
        if len(weights):
            arrays = tuple(t.cpu().numpy() for t in (self.values, self.columns, self.row_starts))
            vectors = sparse.csr_array(arrays, shape=(len(weights), features.shape[1]))
            for start in range(0, len(margins), _ROWS_AT_ONCE):
                rows = slice(start, start + _ROWS_AT_ONCE)
                margins[rows] += (
                    rbf_kernel(features[rows], vectors, self.settings["gamma"]) @ weights
                )
        return margins

    def probabilities(self, margins: NDArray[np.float64]) -> Any:
        return expit(self.settings["platt_slope"] * margins + self.settings["platt_intercept"])


class SvmModel(NoteModel):
    """Links given mentions, with a `Classifier` for each relation type."""

    config_class = SvmConfig
    why_impossible = "beyond the three nearest partners or 1,000 characters, or outside the schema"

    def __init__(self, config: SvmConfig):
        super().__init__(config)
        self.vocabulary = Vocabulary(config.vocabulary_size)
        self.classifiers: Any = nn.ModuleList(
            Classifier(**shape) for shape in self.config.classifiers
        )
        self.post_init()

    def _best_possible(self, documents: Sequence[Document]) -> list[Document]:
        return [
            with_gold_relations(d, self.schema, NearbyPairs.of(d, self.schema).candidates)
            for d in documents
        ]

    def _annotate(self, documents: Sequence[Document]) -> list[Document]:
        notes = [NearbyPairs.of(document, self.schema) for document in documents]
        features = sparse.vstack([note.features(self.schema, self.vocabulary) for note in notes])
        allowed = np.concatenate([note.candidates.allowed for note in notes])
        chosen, probabilities = np.zeros_like(allowed), np.zeros(allowed.shape, dtype=np.float32)
        for column, classifier in enumerate(self.classifiers):
            rows = np.flatnonzero(allowed[:, column])
            margins = classifier.margins(features[rows])
            chosen[rows, column] = margins > 0
            probabilities[rows, column] = classifier.probabilities(margins)
        candidates = [note.candidates for note in notes]
        return with_relations(documents, self.schema, candidates, probabilities, chosen)


AutoModel.register(SvmConfig, SvmModel, exist_ok=True)
