"""Fitting UArizona's SVMs, with class weights chosen by cross-validation."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
import torch
from joblib import Parallel, delayed
from scipy import sparse
from sklearn import clone, config_context
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.svm import SVC
from torch import Tensor

from medrel.document import Document
from medrel.inference.candidates import gold_labels
from medrel.models.baselines.svm import SvmModel
from medrel.models.baselines.svm_features import NearbyPairs
from medrel.models.baselines.vocabulary import Vocabulary, common_words
from medrel.models.configs import SvmConfig
from medrel.schema import Schema
from medrel.text.tokens import Flags, Indices

_PAPER_WORD_THRESHOLD = 500
_MADE_TRAINING_RELATIONS = 23_048
_POSITIVE_WEIGHTS = (1.0, 2.0, 4.0, 8.0)
_FOLDS = 5
MOST_CROSS_VALIDATED = 6_000
MOST_IN_ONE_FIT = 40_000
"""Candidates of one relation type. An exact fit's time grows with the square of their number."""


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
    # scikit-learn's default, fixed here so that every fold and the saved model share it.
    variance = (features**2).mean() - features.mean() ** 2
    gamma = float(1 / (features.shape[1] * variance))
    rows = _sample_of_notes(notes)
    settings |= _cross_validate(features[rows], labels[rows], notes[rows], gamma)

    shards = _shards(labels)
    svc = SVC(gamma=gamma, class_weight={True: settings["positive_weight"]}, cache_size=500)
    fitted = Parallel(torch.get_num_threads(), prefer="threads")(
        delayed(clone(svc).fit)(_for_libsvm(features[rows]), labels[rows]) for rows in shards
    )
    # The mean of the shards' margins is again one sum over support vectors.
    vectors = _for_libsvm(sparse.vstack([each.support_vectors_ for each in fitted], format="csr"))
    weights = np.concatenate([each.dual_coef_.toarray().ravel() for each in fitted]) / len(fitted)
    intercept = fmean(each.intercept_.item() for each in fitted)
    arrays = {
        "weights": weights,
        "values": vectors.data,
        "columns": vectors.indices,
        "row_starts": vectors.indptr,
    }
    shape = {"vectors": vectors.shape[0], "values": vectors.nnz}
    return (
        {**settings, **shape, "gamma": gamma, "intercept": intercept},
        {name: torch.tensor(array) for name, array in arrays.items()},
    )


def _cross_validate(
    features: sparse.csr_array, labels: Flags, notes: Indices, gamma: float
) -> dict[str, float]:
    """The best weight for positives, and the Platt scaling of its margins. Folds are whole notes,
    so a class that is in too few notes to spread over them gives nothing."""
    if min(len(set(notes[labels])), len(set(notes[~labels]))) < _FOLDS:
        return {}
    kernel = rbf_kernel(features.astype(np.float32), gamma=gamma)
    margins = {weight: np.zeros(len(labels)) for weight in _POSITIVE_WEIGHTS}
    for train, held_out in StratifiedGroupKFold(_FOLDS).split(labels, labels, notes):
        seen, unseen = (kernel[np.ix_(rows, train)].astype(float) for rows in (train, held_out))
        with config_context(assume_finite=True):
            for weight, found in margins.items():
                svc = SVC(kernel="precomputed", class_weight={True: weight})
                found[held_out] = svc.fit(seen, labels[train]).decision_function(unseen)
    weight = max(margins, key=lambda w: f1_score(labels, margins[w] > 0, zero_division=0))
    platt = LogisticRegression().fit(margins[weight][:, None], labels)
    return {
        "platt_slope": platt.coef_.item(),
        "platt_intercept": platt.intercept_.item(),
        "positive_weight": weight,
    }


def _sample_of_notes(notes: Indices) -> Indices:
    """The rows of notes drawn at random, up to the most that cross-validation takes."""
    turns = np.random.default_rng(0).permutation(notes.max() + 1)[notes]
    return np.sort(np.argsort(turns, kind="stable")[:MOST_CROSS_VALIDATED])


def _shards(labels: Flags) -> list[Indices]:
    """Every row, dealt out so that each shard has its share of both classes."""
    count = min(math.ceil(len(labels) / MOST_IN_ONE_FIT), labels.sum(), (~labels).sum())
    by_class = np.argsort(labels, kind="stable")
    return [np.sort(by_class[first::count]) for first in range(count)]


def _for_libsvm(features: sparse.csr_array) -> sparse.csr_array:
    """The features with 32-bit indices, which libsvm needs and a saved model holds."""
    features.indices, features.indptr = sparse.safely_cast_index_arrays(features, np.int32)
    return features
