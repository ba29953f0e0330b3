"""Repeat the paper's study on any corpus: random against Edge, beside the other models.

Flags that are not listed here go to every run but the SVM's. Run it again to resume.
"""

import json
import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import run_relation
from data_builders import Corpus, load_corpus
from medrel.errors import MedrelError, exit_on_error
from medrel.files import atomic_file, private_folder
from medrel.scoring.significance import Comparison, compare
from medrel.scoring.sources import read_predictions
from medrel.study.outcome import SYSTEMS, Outcome, Results, length_name
from medrel.study.report import write_report
from medrel.study.resuming import finish_run
from medrel.training.folders import notes_digest, predictions_folder

_NEURAL = ("pair", "shared", "joint")


@dataclass(frozen=True)
class Study:
    """The study's options, and the flags that it passes on to its neural runs."""

    options: Namespace
    neural_flags: Sequence[str]

    def folder(self, system: str, length: int | None, seed: int) -> Path:
        name = system if system == "svm" else f"{system}-{length_name(length)}"
        return Path(self.options.output_dir) / f"{name}-seed{seed}"

    def run(self, system: str, length: int | None, seed: int) -> Results:
        options = self.options
        flags = ["--dataset", options.dataset, "--seed", str(seed)]
        for name in ("data_dir", "hub_dir"):
            if value := getattr(options, name):
                flags += [f"--{name}", value]
        if system == "svm":
            flags += ["--architecture", "svm"]
        elif system in ("shared", "joint"):
            own_flags = getattr(options, f"{system}_flags")
            flags += ["--architecture", system, *self.neural_flags, *own_flags]
        else:
            flags += ["--sampler", system, *self.neural_flags, *options.pair_flags]
        if system != "svm" and length is not None:
            flags += ["--max_seq_length", str(length)]
        return finish_run(run_relation.main, flags, self.folder(system, length, seed))

    def check_unchanged(self, corpus: Corpus) -> None:
        """Refuse a folder with runs of other notes or flags, which must not share a table."""
        settings = {
            "notes": notes_digest(corpus.notes),
            "flags": list(self.neural_flags),
            **{f"{name}_flags": getattr(self.options, f"{name}_flags") for name in _NEURAL},
        }
        path = private_folder(self.options.output_dir) / "study.json"
        earlier = json.loads(path.read_bytes()) if path.exists() else settings
        changed = [name for name in settings if earlier.get(name, []) != settings[name]]
        if changed and any(path.parent.glob("*-seed*/*")):
            raise MedrelError(
                f"{path.parent} holds a study with other {' and '.join(changed)}. Repeat its "
                "command to resume it, or choose another --output_dir."
            )
        with atomic_file(path) as file:
            json.dump(settings, file, indent=2)

    def compare_samplers(self, corpus: Corpus, length: int | None, seed: int) -> Comparison:
        gold = corpus.notes["test"]
        random, edge = (
            read_predictions(predictions_folder(self.folder(sampler, length, seed)), gold)
            for sampler in ("random", "edge")
        )
        return compare(gold, random, edge)


def parse(argv: Sequence[str] | None) -> Study:
    parser = ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add(
        "--dataset",
        required=True,
        help="made, n2c2, brat, bioc, jsonl, or a built or pushed dataset",
    )
    add("--data_dir", help="the corpus; without it, made and n2c2 use the bundled sample")
    add("--output_dir", required=True, help="for the runs, report.md and its plots")
    add("--hub_dir", help="the local hub")
    add("--seeds", type=int, nargs="+", default=[1, 2, 3], help="default: 1 2 3")
    add("--systems", nargs="+", choices=list(SYSTEMS), default=list(SYSTEMS), help="default: all")
    add(
        "--lengths",
        type=lambda word: None if word == "default" else int(word),
        nargs="+",
        help="maximum lengths to choose from on validation notes; 'default' is each relation "
        "type's own (default: 48 128 default)",
    )
    add("--max_seq_length", type=int, help="use this length, whatever --lengths finds")
    for name in _NEURAL:
        add(f"--{name}_flags", type=shlex.split, default=[], help=f"quoted flags for {name} runs")
    options, neural_flags = parser.parse_known_args(argv)
    for name in ("--seed", "--sampler", "--architecture", "--push_to_hub", "--predictions_dir"):
        if name in (word.partition("=")[0] for word in neural_flags):
            parser.error(f"{name} does not apply to a study")
    if options.lengths is None:
        options.lengths = [] if options.max_seq_length else [48, 128, None]
    options.seeds = list(dict.fromkeys(options.seeds))
    return Study(options, neural_flags)


def main(argv: Sequence[str] | None = None) -> None:
    with exit_on_error():
        study = parse(argv)
        options, seeds = study.options, study.options.seeds
        corpus = load_corpus(options.dataset, options.data_dir, seeds[0], options.hub_dir)
        if missing := [part for part in ("validation", "test") if part not in corpus.notes]:
            raise MedrelError(f"a study needs {' and '.join(missing)} notes; the corpus has none")
        study.check_unchanged(corpus)

        trials = {length: study.run("edge", length, seeds[0]) for length in options.lengths}
        length = options.max_seq_length or max(trials, key=lambda n: trials[n]["eval_f1"])
        runs = {
            system: [study.run(system, length, seed) for seed in seeds]
            for system in SYSTEMS
            if system in options.systems
        }
        paired = seeds if {"random", "edge"} <= runs.keys() else []
        comparisons = [study.compare_samplers(corpus, length, seed) for seed in paired]
        outcome = Outcome(
            corpus.schema, seeds, length, trials, runs, comparisons, corpus.sample_notice
        )
        print(f"Wrote {write_report(outcome, Path(options.output_dir))}")


if __name__ == "__main__":
    main()
