"""Write a model for ONNX Runtime, which is faster on CPUs with --int8."""

from argparse import ArgumentParser, Namespace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from medrel.document import Document
from medrel.errors import MedrelError

if TYPE_CHECKING:
    from medrel.models.encoder_model import EncoderModel

NOTES_CHECKED = 100


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model folder, or a name in the hub")
    parser.add_argument("--out", type=Path, metavar="DIR", help="a new folder")
    parser.add_argument("--int8", action="store_true", help="quantise the encoder's weights")
    parser.add_argument(
        "--notes",
        metavar="SOURCE",
        help=f"check agreement on the first {NOTES_CHECKED} of these notes, not on built-in ones; "
        "a relation model needs notes with entities",
    )
    parser.add_argument("--hub_dir", help="the local hub")


def run(args: Namespace) -> int:
    from medrel.files import atomic_folder
    from medrel.inference.joint.settings import MODEL_TYPE
    from medrel.inference.loading import model_folder, read_config
    from medrel.models.encoder_model import EncoderModel
    from medrel.models.loading import load_model
    from medrel.models.onnx.agreement import measure_agreement
    from medrel.models.onnx.graph import with_onnx_encoder

    config = read_config(model_folder(args.model, args.hub_dir))
    if config.get("model_type") == MODEL_TYPE:
        if not config.get("precision"):
            raise MedrelError(
                f"{args.model} is a joint model without ONNX graphs, which its run writes as it "
                "ends. Either it is a checkpoint, or its encoder runs only in torch."
            )
        print(
            f"{args.model} is ready: a joint model needs no export. It runs in ONNX Runtime, in "
            f"{config['precision']}. Nothing was written."
        )
        return 0
    if args.out is None:
        raise MedrelError("give the folder to write as --out")
    model = load_model(args.model, device="cpu", hub_dir=args.hub_dir)
    if not isinstance(model, EncoderModel):
        raise MedrelError(f"a {model.architecture} model has no transformer to export")
    if model.is_exported:
        raise MedrelError(f"{args.model} is already exported. Export the original model.")
    notes = _notes(args.notes, model)
    with atomic_folder(args.out) as folder, TemporaryDirectory() as scratch:
        exported = with_onnx_encoder(model, Path(scratch), int8=args.int8)
        agreement = measure_agreement(model, exported, notes)
        if not agreement.is_close:
            raise MedrelError(f"nothing was written: the export differs too much. {agreement}.")
        exported.save_pretrained(folder)
        card = model_folder(args.model, args.hub_dir) / "README.md"
        (folder / "README.md").write_text(
            (card.read_text(encoding="utf-8") if card.exists() else "")
            + f"\n## Export\n\nThis copy runs on `{exported.config.runtime}`. Any scores above are "
            f"the original's. On {len(notes)} notes, {agreement}.\n",
            encoding="utf-8",
        )
    print(f"Wrote {args.out}. On {len(notes)} notes, {agreement}.")
    return 0


def _notes(source: str | None, model: "EncoderModel") -> list[Document]:
    from medrel.document import Document
    from medrel.inputs.columns import ReadOptions
    from medrel.inputs.sources import open_source
    from medrel.models.onnx.agreement import probe_notes

    if source is None:
        return probe_notes(model.schema)
    with open_source(source, ReadOptions(), entities=model.config.task == "relations") as opened:
        notes = (item for item in opened.items if isinstance(item, Document))
        return list(islice(notes, NOTES_CHECKED))
