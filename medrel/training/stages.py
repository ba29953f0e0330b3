"""A run's stages: train, save, validate, test and push."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from accelerate.utils import broadcast_object_list
from transformers import TrainerCallback

from medrel.document import Document
from medrel.errors import MedrelError, failing_as
from medrel.files import atomic_file
from medrel.inference.loading import read_config
from medrel.models.base import NoteModel
from medrel.models.encoder_model import EncoderModel
from medrel.training import checkpoints, cpu, folders
from medrel.training.card import model_card, push_model
from medrel.training.evaluation import best_possible_counts, describe_coverage
from medrel.training.further import average_with_start
from medrel.training.results import (
    BEFORE,
    STAGE_NAMES,
    earlier_results,
    print_scores,
    write_results,
)
from medrel.training.run import Run
from medrel.training.trainer import NoteTrainer

_NOTES_TO_COMPARE = 10
_STEPS_WORTH_TIMING = 100
_SAVING_FLAGS = {"save_strategy", "save_steps", "save_total_limit"}
"""A user who gives one of these wants the checkpoints, so a finished run keeps them."""


def execute(
    run: Run,
    model: NoteModel,
    examples: Sequence[Any] | None,
    start: NoteModel | None = None,
    callbacks: Sequence[TrainerCallback] = (),
    rate_decay_per_epoch: float | None = None,
) -> None:
    """Train, save, score and push, as the flags ask.

    `examples` is None for a model that needs no gradient steps. `start` is the model that
    it is trained further from, which is scored too.
    """
    if examples is not None and not examples:
        raise MedrelError(
            f"the training notes give no examples of {model.config.task} to learn from"
        )
    if not run.args.do_train and not run.stages:
        raise MedrelError("the corpus has no validation or test notes for the stage asked for")
    folder = run.open_output_dir()
    with failing_as("cannot start with these flags"):
        trainer = NoteTrainer(
            model=model,
            args=run.args,
            data_collator=model.collate,
            train_dataset=examples,
            eval_dataset=run.corpus.notes.get("validation"),
            compute_metrics=run.assessor,
            callbacks=list(callbacks),
        )
    trainer.rate_decay_per_epoch = rate_decay_per_epoch
    if start is not None:
        for prefix, notes in run.stages.items():
            scored = trainer.assess(start.to(run.args.device), notes, f"{BEFORE}_{prefix}")
            run.results.update(scored[1])
        start.cpu()
    if examples is not None:
        _train(run, trainer, examples)
        if start is not None:
            average_with_start(run, model, start)
        model.finish_training(run.corpus.notes.get("validation", []))
    if run.args.do_train and run.args.should_save:
        folders.save_model(model, folder)
        trainer.save_state()
    for prefix, notes in run.stages.items():
        _assess(run, trainer, notes, prefix)
    if run.args.do_predict and "predict" not in run.stages:
        run.say("The corpus has no test part, so nothing was tested.")
    if run.args.should_save:
        _report(run, model, folder)
    trainer.accelerator.wait_for_everyone()


def _train(run: Run, trainer: NoteTrainer, examples: Sequence[Any]) -> None:
    if run.checkpoint:
        checkpoints.check_checkpoint_fits(run.checkpoint, trainer.model)
    trainer.cpu_bfloat16 = _prefers_bfloat16(run, trainer.model, examples)
    settings = run.settings() | {"bf16": run.args.bf16 or trainer.cpu_bfloat16}
    trainer.model.config.provenance |= {"settings": settings}
    with failing_as("training stopped"):
        outcome = trainer.train(str(run.checkpoint) if run.checkpoint else None)
    if not trainer.state.global_step:
        raise MedrelError(
            f"training took no step over its {len(examples):,} examples, so no model was "
            "saved. Check --max_steps, and the batch size with --dataloader_drop_last."
        )
    if not all(weights.isfinite().all() for weights in trainer.model.parameters()):
        raise MedrelError("training diverged, so no model was saved. Lower --learning_rate.")
    run.results.update(outcome.metrics, train_examples=len(examples))


def _prefers_bfloat16(run: Run, model: NoteModel, examples: Sequence[Any]) -> bool:
    """Whether a CPU run that names no precision gains from bfloat16. Resuming keeps it."""
    if run.args.device.type != "cpu" or {"bf16", "fp16"} & run.given.keys():
        return False
    if run.checkpoint:
        return bool(read_config(run.checkpoint)["provenance"]["settings"]["bf16"])
    steps = run.epochs_over(len(examples)) * len(examples) / run.examples_per_step
    if run.args.max_steps > 0:
        steps = run.args.max_steps
    is_faster = (
        isinstance(model, EncoderModel)
        and steps >= _STEPS_WORTH_TIMING
        and cpu.has_bfloat16()
        and cpu.bfloat16_is_faster(model, examples, run.args.train_batch_size)
    )
    if chosen := bool(broadcast_object_list([is_faster])[0]):
        run.say("Training in bfloat16, which measured faster. --bf16 false keeps float32.")
    return chosen


def _assess(run: Run, trainer: NoteTrainer, notes: list[Document], prefix: str) -> None:
    model = trainer.model
    predicted, scores = trainer.assess(model, notes, prefix)
    run.results.update(scores)
    if run.assessor.scores_task(model.config.task):
        best = best_possible_counts(model, notes)
        run.results |= {f"{prefix}_unreachable": best.fn, f"{prefix}_coverage": best.recall}
        run.say(f"{STAGE_NAMES[prefix]}: {describe_coverage(model, best)}")
    if prefix == "predict" and run.args.should_save:
        folders.write_predictions(predicted, run.predictions_folder, run.corpus.format)


def _report(run: Run, model: NoteModel, folder: Path) -> None:
    """Write the card and then the results, which mark a run as finished. Then push."""
    earlier = {} if run.args.do_train else earlier_results(folder, run.stages)
    results = earlier | run.results
    card = model_card(model, run.corpus.official_rules, results)
    # A run that was killed while scoring left its model without a card.
    lacks_card = folders.holds_model(folder) and not (folder / "README.md").exists()
    if run.args.do_train or lacks_card:
        with atomic_file(folder / "README.md") as file:
            file.write(card)
    write_results(results, folder)
    if run.args.do_train and _SAVING_FLAGS.isdisjoint(run.given):
        checkpoints.remove_checkpoints(folder)
    print_scores(run.results, model, run.corpus.official_rules)
    if _is_comparison_thin(run):
        run.say(
            "So few held-out notes make these changes mostly chance. For a firmer comparison, "
            "put more corrected notes in a test part."
        )
    run.say(f"Results are in {folder}")
    if "predict" in run.stages:
        run.say(f"Predictions, which hold note text, are in {run.predictions_folder}")
    if run.given.get("push_to_hub"):
        token = run.given.get("hub_token")
        landed = push_model(model, card, run.hub_name, run.arguments, token)
        run.say(f"Pushed the model to {landed}")


def _is_comparison_thin(run: Run) -> bool:
    compares = any(key.startswith(BEFORE) for key in run.results)
    return compares and max(map(len, run.stages.values())) < _NOTES_TO_COMPARE
