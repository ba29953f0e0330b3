"""One loader for every kind of trained model."""

from pathlib import Path

import torch
from transformers import AutoModel

from medrel.errors import MedrelError, failing_as
from medrel.inference.loading import model_folder, read_config
from medrel.models.base import NoteModel
from medrel.models.configs import CONFIGS, MedrelConfig, Task
from medrel.models.encoder_model import EncoderModel
from medrel.models.pretrained import check_tokenizer
from medrel.models.quiet import quiet_transformers

_SCRIPTS = {"entities": "run_ner.py", "relations": "run_relation.py"}


def load_model(
    name_or_path: str | Path,
    task: Task | None = None,
    *,
    device: str | None = None,
    hub_dir: str | Path | None = None,
) -> NoteModel:
    """Open a model folder or a model in the local hub. This never uses the network.

    By default it runs on a CUDA GPU, with its encoder in half precision, or on Apple's MPS,
    where there is one.
    """
    folder = model_folder(name_or_path, hub_dir)
    config_class = config_class_of(folder)
    if config_class is None:
        script = _SCRIPTS[task] if task else "run_relation.py or run_ner.py"
        found = "a base encoder" if (folder / "config.json").exists() else "no config.json"
        raise MedrelError(
            f"{name_or_path} is not a trained medrel model: it holds {found}. "
            f"Train one with {script}, or resume its training if that was interrupted."
        )
    if task not in (None, config_class.task):
        raise MedrelError(f"{name_or_path} is a model for {config_class.task}, not for {task}")
    model = _read_model(folder)
    if isinstance(model, EncoderModel) and model.is_exported:
        if device not in (None, "cpu"):
            raise MedrelError(f"{name_or_path} was exported for CPUs, and cannot run on {device}")
        return model
    return _placed(model, device)


def config_class_of(folder: Path) -> type[MedrelConfig] | None:
    """The kind of medrel model in a folder, if it holds one."""
    return CONFIGS.get(str(read_config(folder).get("model_type")))


def _read_model(folder: Path) -> NoteModel:
    with failing_as(f"the model in {folder} is incomplete or damaged"), quiet_transformers():
        model, report = AutoModel.from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, output_loading_info=True
        )
    if report["missing_keys"]:
        raise MedrelError(f"{folder} lacks weights, such as {min(report['missing_keys'])}")
    if isinstance(model, EncoderModel):
        check_tokenizer(model.tokenizer, folder)
    return model


def _placed(model: NoteModel, device: str | None) -> NoteModel:
    try:
        model.to(device or _best_device())
    except (RuntimeError, AssertionError) as error:
        raise MedrelError(f"cannot use the device {device}: {error}") from error
    if isinstance(model, EncoderModel) and model.device.type == "cuda":
        model.encoder.halve_weights(half_precision())
    return model


def _best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def half_precision() -> torch.dtype:
    """The 16-bit type that the GPU computes fast. T4 and V100 cards only emulate bfloat16."""
    is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if is_native else torch.float16
