"""Finding a trained model's folder, and opening it in the runtime that suits it."""

import json
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from medrel import hub
from medrel.errors import MedrelError, failing_as
from medrel.files import check_format_version
from medrel.inference.components import ATTRIBUTES, LINKS, MENTIONS, Component
from medrel.inference.joint.settings import MODEL_TYPE

FORMAT_VERSION = 1
STARTER = "starter"
STARTER_FOLDER = Path(__file__).parents[1] / "starter"
INSTALL_TRAINING = 'Install the training extra: pip install ".[train]" in medrel\'s folder'
_GPU_DRIVERS = [
    Path(name)
    for name in ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg", "C:/Windows/System32/nvcuda.dll")
]
_JOBS = {"entities": (MENTIONS, ATTRIBUTES), "relations": (ATTRIBUTES, LINKS)}


def load_model(
    name_or_path: str | Path,
    task: str | None = None,
    *,
    device: str | None = None,
    hub_dir: str | Path | None = None,
) -> Component:
    """Open the starter, a model folder or a model in the local hub, without the network.

    With a `task`, "entities" or "relations", a joint model does only that and its attributes.
    """
    folder = model_folder(name_or_path, hub_dir)
    config = read_config(folder)
    is_joint = config.get("model_type") == MODEL_TYPE
    if is_joint and config.get("precision") and _runs_on_cpu(device):
        from medrel.inference.joint.runtime import open_joint_model

        with failing_as(f"the model in {folder} is incomplete or damaged"):
            model = open_joint_model(folder, config)
    else:
        if not all(map(find_spec, ("torch", "transformers"))):
            raise MedrelError(f"running {name_or_path} this way needs torch. {INSTALL_TRAINING}.")
        # The one place where prediction crosses into torch.
        load = import_module("medrel.models.loading").load_model
        loaded = load(name_or_path, None if is_joint else task, device=device, hub_dir=hub_dir)
        model = loaded.annotator if is_joint else loaded
    return model.only(*_JOBS[task]) if is_joint and task else model


def model_folder(name_or_path: str | Path, hub_dir: str | Path | None = None) -> Path:
    """The folder that a name stands for.

    `starter` is always the bundled model; `./starter` names a folder.
    """
    if name_or_path == STARTER:
        return STARTER_FOLDER
    folder = hub.resolve(str(name_or_path), "models", hub_dir)
    if folder is None:
        raise MedrelError(
            f"{name_or_path} is neither a folder nor a model in the local hub. Give the "
            "--output_dir of a training run, or a name from `medrel hub list`."
        )
    return folder


def read_config(folder: Path) -> dict[str, Any]:
    """A folder's `config.json`, or nothing if it has none."""
    path = folder / "config.json"
    if not path.is_file():
        return {}
    try:
        stored = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise MedrelError(f"{path} is damaged: {error}") from error
    if str(stored.get("model_type")).startswith("medrel-"):
        check_format_version(stored.get("format_version", FORMAT_VERSION), FORMAT_VERSION, folder)
    return stored


def _runs_on_cpu(device: str | None) -> bool:
    if device is not None:
        return device == "cpu"
    # Importing torch takes seconds, so it is asked only where a GPU's driver shows.
    may_have_gpu = "torch" in sys.modules or any(map(Path.exists, _GPU_DRIVERS))
    if not (may_have_gpu and find_spec("torch") and find_spec("transformers")):
        return True
    return not import_module("torch").cuda.is_available()
