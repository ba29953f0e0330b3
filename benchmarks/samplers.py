"""Find the candidates of notes in MADE's schema, and run each sampler on them."""

import sys

from transformers import AutoTokenizer

import sampling
from data_builders.tokenization import tokenize_each
from medrel.formats import read_documents
from medrel.schema import MADE
from medrel.training.starting_point import SMALL_ENCODER

if __name__ == "__main__":
    reach = dict.fromkeys(MADE.relation_names, 182) | {"adverse": 512, "reason": 512}
    notes = tokenize_each(read_documents(sys.argv[1]), AutoTokenizer.from_pretrained(SMALL_ENCODER))
    labelled = [sampling.label_pairs(note, MADE, reach) for note in notes]
    sampling.sample_all(labelled)
    sampling.sample_random(labelled, seed=1)
    sampling.sample_edge(labelled, seed=1)
