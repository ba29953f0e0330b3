"""A trained model's own files, apart from whatever else lies in its run's folder."""

import json
from pathlib import Path

from medrel.errors import MedrelError, failing_as

_JOINT_GRAPHS = ("screen.onnx", "encoder.onnx", "heads.onnx")
_OWN_FILES = (
    *("README.md", "config.json", "model.safetensors", *_JOINT_GRAPHS),
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
)


def model_files(folder: Path) -> dict[str, Path]:
    """The config, weights, graphs, tokenizer and card, by name. An incomplete model is refused.

    Only known names count, since a run's folder may also hold notes, predictions and secrets.
    """
    from safetensors import safe_open

    files = {name: folder / name for name in _OWN_FILES if (folder / name).is_file()}
    config = {}
    if path := files.get("config.json"):
        with failing_as(f"{path} is damaged"):
            config = dict(json.loads(path.read_bytes()))
    if not str(config.get("model_type")).startswith("medrel-"):
        raise MedrelError(
            f"{folder} is not a trained medrel model. Give the --output_dir of a finished run."
        )
    needed = ["model.safetensors"]
    if config.get("transformer"):
        needed.append("tokenizer.json")
    if config.get("precision"):
        needed += _JOINT_GRAPHS
    elif str(config.get("runtime")).startswith("onnx"):
        needed.append("encoder.onnx")
    if missing := [name for name in needed if name not in files]:
        raise MedrelError(f"the model in {folder} lacks {', '.join(missing)}.")
    with failing_as(f"{files['model.safetensors']} is damaged"):
        safe_open(files["model.safetensors"], "numpy")
    return files
