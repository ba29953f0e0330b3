"""Whether an exported model still finds what the original finds."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import cycle

import torch
from torch import Tensor

from medrel.document import Document, Entity
from medrel.errors import MedrelError
from medrel.models.encoder_model import EncoderModel
from medrel.schema import Schema

MIN_SIMILARITY = 0.97
MAX_CHANGED_SHARE = 0.02
_FIRM = 0.7
"""An annotation near the threshold may come or go with any rounding; one this likely may not."""

# {Drugs} and <what might describe them>, in invented text.
_PROBES = (
    "Started {lisinopril} <10 mg> <daily> for <hypertension>. She has had a <dry cough> since.",
    "Medications:\n1. {metformin} <500mg> <PO> <twice daily>\n2. {warfarin} <5 mg> <at bedtime>",
    "He developed <severe> <neutropenia> and <fever> after {docetaxel}, so it was held.",
    "{Vancomycin} <1 g> <IV> was given for <cellulitis> for <7 days>. <Rash> followed.",
    "We report a case of <acute hepatitis> induced by {isoniazid} in a woman with <tuberculosis>.",
    "{Ondansetron} relieved the <nausea> that {morphine} had caused. No <headache> was noted.",
    "The most common adverse reactions to {sertraline} were <mild> <diarrhea> and <insomnia>.",
    "Her <atrial fibrillation> needs {apixaban} and {metoprolol}; <bradycardia> recurred.",
)


@dataclass(frozen=True)
class Agreement:
    """How an exported model differs from the original on some notes."""

    firm: int
    """The annotations that either model gives with confidence."""
    changed: int
    """Those of them that the other lacks."""
    similarity: float
    """The mean cosine between the two encoders' vectors."""

    @property
    def is_close(self) -> bool:
        return self.similarity >= MIN_SIMILARITY and self.changed <= MAX_CHANGED_SHARE * self.firm

    def __str__(self) -> str:
        return (
            f"{self.changed} of {self.firm} confident annotations changed, and the encoders' "
            f"vectors have a mean cosine of {self.similarity:.4f}"
        )


def measure_agreement(
    original: EncoderModel, exported: EncoderModel, documents: Sequence[Document]
) -> Agreement:
    before, before_vectors = _findings(original, documents)
    after, after_vectors = _findings(exported, documents)
    if not len(before_vectors):
        raise MedrelError("these notes give the model nothing to read, so they check nothing")
    firm = {key for found in (before, after) for key, score in found.items() if score >= _FIRM}
    changed = sum(key not in before or key not in after for key in firm)
    similarity = torch.cosine_similarity(before_vectors, after_vectors).mean().item()
    return Agreement(len(firm), changed, similarity)


def probe_notes(schema: Schema) -> list[Document]:
    """Built-in notes whose mentions take the schema's types in turn."""
    pairs = [pair for relation in schema.relation_types for pair in relation.pairs] or [("", "")]
    types = {"<": cycle(head for head, _ in pairs), "{": cycle(tail for _, tail in pairs)}
    notes = []
    for number, probe in enumerate(_PROBES):
        entities = tuple(
            Entity(
                f"T{n}",
                next(types[found[0][0]]),
                ((found.start() - 2 * n, found.end() - 2 * n - 2),),
            )
            for n, found in enumerate(re.finditer(r"[{<].*?[}>]", probe))
        )
        notes.append(Document(str(number), re.sub(r"[{}<>]", "", probe), entities))
    return notes


def _findings(
    model: EncoderModel, documents: Sequence[Document]
) -> tuple[dict[Hashable, float], Tensor]:
    """Each annotation's score, and the first token of each sequence as the encoder read it."""
    vectors = [torch.zeros(0, model.hidden_size)]
    with model.encoder.transformer.register_forward_hook(
        lambda _module, _inputs, outputs: vectors.append(outputs[0][:, 1].clone())
    ):
        annotated = model.annotate(documents)
    found: dict[Hashable, float] = {}
    for number, note in enumerate(annotated):
        if model.config.task == "entities":
            found |= {(number, e.type, e.spans): e.score or 0.0 for e in note.entities}
        else:
            found |= {(number, r.type, r.head, r.tail): r.score or 0.0 for r in note.relations}
    return found, torch.cat(vectors)
