"""The paper's model from stock parts, as a yardstick for medrel's pair model.

It is `AutoModelForSequenceClassification` with tag tokens added to the vocabulary. It learns from
the same pairs with the same schedule, and its last epoch is scored on the same test notes as:

    run_relation.py FLAGS --architecture pair --eval_strategy no
"""

import json
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    Trainer,
    TrainingArguments,
    set_seed,
)

import run_relation
from data_builders import choose_max_lengths, load_corpus, load_pairs
from medrel.document import Relation
from medrel.errors import exit_on_error
from medrel.files import scratch_folder
from medrel.scoring import Counts, score_documents
from medrel.training.starting_point import PAPER_ENCODER

_TAGS = [(edge, role) for edge in ("<", "</") for role in ("head", "tail")]
_SCHEDULE = ("per_device_train_batch_size", "warmup_steps", "weight_decay")


def stock_counts(options: Namespace) -> Counts:
    """Train the stock model, and count its test relations. Pairs that are too long are misses."""
    set_seed(options.seed)
    corpus = load_corpus(options.dataset, options.data_dir, options.seed)
    tokenizer = AutoTokenizer.from_pretrained(options.model_name_or_path)
    lengths = choose_max_lengths(corpus, tokenizer, options.max_seq_length)
    splits = [f"train_{options.sampler}", "test"]
    train, test = load_pairs(corpus, tokenizer, lengths, options.seed, splits).values()

    classes = ["none", *corpus.schema.relation_names]
    types = corpus.schema.entity_types
    tokenizer.add_tokens([f"{edge}{role}:{name}>" for edge, role in _TAGS for name in types])
    model = AutoModelForSequenceClassification.from_pretrained(
        options.model_name_or_path, num_labels=len(classes)
    )
    # By default all new tokens would start as the mean embedding, and so look alike.
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)

    def example(row: Mapping[str, Any]) -> dict[str, Any]:
        text = row["text"]
        for edge, role in _TAGS:
            text = text.replace(f"{edge}{role}>", f"{edge}{role}:{row[f'{role}_type']}>")
        label = classes.index(row["labels"][0], 1) if row["labels"] else 0
        return {**tokenizer(text, truncation=True), "label": label}

    with scratch_folder() as folder:
        arguments = TrainingArguments(
            str(folder),
            num_train_epochs=options.num_train_epochs,
            learning_rate=options.learning_rate,
            seed=options.seed,
            save_strategy="no",
            logging_strategy="epoch",
            dataloader_pin_memory=False,
            **{name: run_relation.DEFAULTS["pair"][name] for name in _SCHEDULE},
        )
        examples: Any = list(map(example, train))
        trainer = Trainer(model, arguments, train_dataset=examples, processing_class=tokenizer)
        trainer.train()
        test = sorted(test, key=itemgetter("length"))  # Less padding.
        examples = list(map(example, test))
        logits: Any = trainer.predict(examples).predictions

    found = defaultdict(list)
    for row, chosen in zip(test, logits.argmax(1), strict=True):
        if chosen:
            found[row["note_id"]].append(Relation(classes[chosen], row["head"], row["tail"]))
    gold = corpus.notes["test"]
    predicted = (replace(note, relations=tuple(found[note.id])) for note in gold)
    return score_documents(gold, predicted)["relations"].overall


def parse(argv: Sequence[str] | None) -> Namespace:
    defaults = run_relation.DEFAULTS["pair"]
    parser = ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--dataset", required=True)
    parser.add_argument("--data_dir")
    parser.add_argument("--model_name_or_path", default=PAPER_ENCODER)
    parser.add_argument("--sampler", choices=["edge", "random", "all"], default="edge")
    parser.add_argument("--max_seq_length", type=int)
    parser.add_argument("--num_train_epochs", type=float, default=defaults["num_train_epochs"])
    parser.add_argument("--learning_rate", type=float, default=defaults["learning_rate"])
    parser.add_argument("--seed", type=int, default=42)
    return parser.parse_args(argv)


def main(argv: Sequence[str] | None = None) -> None:
    with exit_on_error():
        print(json.dumps(stock_counts(parse(argv)).to_dict()))


if __name__ == "__main__":
    main()
