"""Reproduce docs/results.md. Finished training runs are reused, so an interrupted run resumes."""

from argparse import ArgumentParser
from pathlib import Path

from benchmarks import (
    accuracy,
    commands,
    further,
    interfaces,
    joint,
    models,
    pair,
    python_api,
    speed,
    starter,
)
from benchmarks.runs import Runs
from medrel.errors import exit_on_error
from medrel.files import private_folder

PARTS = {
    "starter-shortcuts": starter.shortcuts,
    "starter-speed": starter.speed,
    "starter-memory": starter.memory,
    "starter-outputs": starter.outputs,
    "starter-interfaces": interfaces.interfaces,
    "joint": joint.joint,
    "further": further.further_training,
    "systems": accuracy.systems,
    "pair-calibrated": pair.calibrated,
    "pair-stock": pair.against_stock,
    "distance": accuracy.by_distance,
    "calibration": accuracy.calibration,
    "lengths": speed.lengths,
    "long-notes": speed.long_notes,
    "pipeline": speed.pipeline,
    "commands": commands.commands,
    "python": python_api.python_api,
    "models": models.without_encoder,
    "encoders": models.with_encoder,
}


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("corpora", type=Path, help="see docs/results.md for what it must hold")
    parser.add_argument("--output_dir", type=Path, default=Path("runs/benchmarks"))
    parser.add_argument("--parts", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument("--peer_python", type=Path, help="a Python that can run peer.py")
    args = parser.parse_args()
    runs = Runs(args.corpora.resolve(), args.output_dir.resolve(), args.peer_python)
    with exit_on_error():
        private_folder(runs.output_dir)
        for part in args.parts:
            tables = "\n\n".join(PARTS[part](runs))
            (runs.output_dir / f"{part}.md").write_text(tables + "\n", encoding="utf-8")
            print(f"\n## {part}\n\n{tables}", flush=True)


if __name__ == "__main__":
    main()
