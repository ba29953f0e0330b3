"""Fitting UArizona's SVMs, with class weights chosen by cross-validation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from joblib import parallel_config
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.svm import SVC
from torch import Tensor

from medrel.configs import SvmConfig
from medrel.document import Document
from medrel.pieces import Flags, Indices
from medrel.relations.candidates import gold_labels
from medrel.relations.svm import SvmModel
from medrel.relations.svm_features import NearbyPairs
from medrel.schema import Schema
from medrel.vocabulary import Vocabulary, common_words

_PAPER_WORD_THRESHOLD = 500
_MADE_TRAINING_RELATIONS = 23_048
_POSITIVE_WEIGHTS = (1.0, 2.0, 4.0, 8.0)
_FOLDS = 5


def fit_svm(documents: Sequence[Document], **description: Any) -> SvmModel:
    schema = Schema.from_dict(description["schema"])
    notes = [NearbyPairs.of(document, schema) for document in documents]
    scale = min(1.0, sum(len(d.relations) for d in documents) / _MADE_TRAINING_RELATIONS)
    words = common_words((note.context_words() for note in notes), _PAPER_WORD_THRESHOLD * scale)
    vocabulary = Vocabulary(len(words))
    vocabulary.learn(words)

    features = sparse.vstack([note.features(schema, vocabulary) for note in notes])
    allowed = np.concatenate([note.candidates.allowed for note in notes])
    gold = np.concatenate([gold_labels(note.document, note.candidates, schema) for note in notes])
    note_numbers = np.repeat(np.arange(len(notes)), [len(note.candidates) for note in notes])
    fitted = [
        fit_classifier(features[rows], gold[rows, column], note_numbers[rows])
        for column, rows in enumerate(map(np.flatnonzero, allowed.T))
    ]
    shapes = [shape for shape, _ in fitted]
    model = SvmModel(SvmConfig(vocabulary_size=len(words), classifiers=shapes, **description))
    model.vocabulary = vocabulary
    for classifier, (_, tensors) in zip(model.classifiers, fitted, strict=True):
        classifier.load_state_dict(tensors, strict=False)
    return model


def fit_classifier(
    features: sparse.csr_array, labels: Flags, notes: Indices
) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """One classifier's settings and tensors."""
    settings = {"platt_slope": 2.0, "platt_intercept": 0.0, "positive_weight": 1.0}
    if len(set(labels)) < 2:
        return {**settings, "vectors": 0, "values": 0, "intercept": labels.any() * 2.0 - 1}, {}
    # libsvm takes only 32-bit indices.
    features.indices, features.indptr = sparse.safely_cast_index_arrays(features, np.int32)
    # scikit-learn's default, fixed here so that every fold and the saved model share it.
    variance = (features**2).mean() - features.mean() ** 2
    gamma = float(1 / (features.shape[1] * variance))

    def svc(weight: float) -> SVC:
        return SVC(kernel="rbf", gamma=gamma, class_weight={True: weight}, cache_size=1000)

    if folds := _folds(labels, notes):
        with parallel_config("threading", n_jobs=torch.get_num_threads()):
            margins = {
                weight: cross_val_predict(
                    svc(weight), features, labels, cv=folds, method="decision_function"
                )
                for weight in _POSITIVE_WEIGHTS
            }
        weight = max(margins, key=lambda w: f1_score(labels, margins[w] > 0, zero_division=0))
        platt = LogisticRegression().fit(margins[weight][:, None], labels)
        settings = {
            "platt_slope": platt.coef_.item(),
            "platt_intercept": platt.intercept_.item(),
            "positive_weight": weight,
        }
    final = svc(settings["positive_weight"]).fit(features, labels)
    vectors = final.support_vectors_
    arrays = {
        "weights": final.dual_coef_.toarray().ravel(),
        "values": vectors.data,
        "columns": vectors.indices,
        "row_starts": vectors.indptr,
    }
    shape = {"vectors": vectors.shape[0], "values": vectors.nnz}
    return (
        {**settings, **shape, "gamma": gamma, "intercept": final.intercept_.item()},
        {name: torch.tensor(array) for name, array in arrays.items()},
    )


def _folds(labels: Flags, notes: Indices) -> list[tuple[Indices, Indices]]:
    """Folds of whole notes; none when a class is in too few notes to spread over them."""
    if min(len(set(notes[labels])), len(set(notes[~labels]))) < _FOLDS:
        return []
    return list(StratifiedGroupKFold(_FOLDS).split(labels, labels, notes))
