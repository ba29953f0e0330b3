"""The models of a run: finding their folders, loading them, and telling if they have changed."""

import hashlib
import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

import medrel
from medrel.errors import MedrelError
from medrel.extraction.attributes import BorrowedAttributes, missing_attributes
from medrel.extraction.fit import joined_schema
from medrel.hub.checksums import checksum
from medrel.inference.components import ATTRIBUTES, Component
from medrel.inference.loading import STARTER, STARTER_FOLDER, load_model, model_folder, read_config
from medrel.schema import MADE, N2C2

if TYPE_CHECKING:
    from medrel.inference.joint.annotator import JointAnnotator

logger = logging.getLogger(__name__)

ModelName = str | Path | None

# Hidden files, cards, licences, scores and their editors' backups: no model reads these.
_ABOUT_A_MODEL = re.compile(
    r"^([.#]|readme|licen[cs]e|notice|trainer_state\.json)|(\.md|\.png|\.log|~|results\.json)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Models:
    """The folders of a run's models. The fields are as for `Extractor.from_pretrained`."""

    entity_model: Path | None
    relation_model: Path | None
    model: Path | None
    starter_attributes: bool

    @classmethod
    def find(
        cls,
        entity_model: ModelName,
        relation_model: ModelName,
        model: ModelName,
        starter_attributes: bool,
        hub_dir: str | Path | None = None,
    ) -> Self:
        """Look the names up. With none, the model is the starter."""
        if entity_model is None and relation_model is None:
            if model is None:
                model = STARTER
                logger.info(
                    "Using the starter model, for English notes. --model names another. "
                    "Its output needs clinical review."
                )
        elif model is not None:
            raise MedrelError("give --model, or --entity_model and --relation_model, not both")

        def folder(name: ModelName) -> Path | None:
            return None if name is None else model_folder(name, hub_dir).absolute()

        return cls(folder(entity_model), folder(relation_model), folder(model), starter_attributes)

    @property
    def folders(self) -> list[Path]:
        return [path for path in (self.model, self.entity_model, self.relation_model) if path]

    @property
    def keywords(self) -> dict[str, Any]:
        """These models as arguments of `from_pretrained`. The starter's path differs by machine."""
        return {name: STARTER if v == STARTER_FOLDER else v for name, v in vars(self).items()}

    @property
    def need_mentions(self) -> bool:
        """Whether the notes must come with their mentions."""
        return self.model is None and self.entity_model is None

    def load(self, device: str | None) -> list[Component]:
        """The components, in the order in which they run."""
        tasks = {None: self.model, "entities": self.entity_model, "relations": self.relation_model}
        loaded = [load_model(path, task, device=device) for task, path in tasks.items() if path]
        if self.model is not None and loaded[0].needs:
            raise MedrelError(
                f"{self.model} only links mentions, so it cannot work from the text alone. Give it "
                "as --relation_model, with an --entity_model or with notes that have mentions."
            )
        for folder in dict.fromkeys(self.folders):
            if _knows_only_the_sample(folder):
                logger.warning(
                    "%s was trained only on the bundled sample of invented notes, so it misses "
                    "and mistakes much in real ones. Without a model flag, the starter is used.",
                    folder,
                )
        return loaded + (_starter_attributes(loaded, device) if self.starter_attributes else [])

    def fingerprint(self) -> str:
        """A digest of all that decides the results: the models' files, and medrel's release."""
        folders = (self.model, self.entity_model, self.relation_model, STARTER_FOLDER)
        files = [folder and _checksums(folder) for folder in folders]
        described = repr((medrel.__version__, self.starter_attributes, files))
        return hashlib.sha256(described.encode()).hexdigest()


def is_for_english(component: Component) -> bool:
    """Whether it has the labels of the starter, n2c2 or MADE. Others may be for any language."""
    types = set(component.schema.entity_types)
    has_their_labels = any(types.issuperset(known.entity_types) for known in (N2C2, MADE))
    return has_their_labels or isinstance(component, BorrowedAttributes)


def _knows_only_the_sample(folder: Path) -> bool:
    """Whether a model, and every one that it was trained from, learned from the bundled sample."""
    provenance = read_config(folder).get("provenance") or {}
    earlier = provenance.get("lineage") or ()
    return bool(provenance.get("notice")) and all(model.get("sample") for model in earlier)


def _starter_attributes(components: list[Component], device: str | None) -> list[Component]:
    """A component for the status and assertion that `components` do not set, if there is need."""
    schema = joined_schema(components)
    for component in components:  # An entity model's own links say which types are events.
        schema = schema.extended(component.schema)
    if not (missing := missing_attributes(schema)):
        return []
    logger.info(
        "Your models set no %s, so the starter model does. --no_starter_attributes turns that off.",
        " or ".join(sorted(missing, reverse=True)),
    )
    starter = cast("JointAnnotator", load_model(STARTER, device=device))
    return [BorrowedAttributes(starter.only(ATTRIBUTES), schema)]


def _checksums(folder: Path) -> list[tuple[int, int]]:
    """Each model file's size and checksum, which the hub's check has often computed already."""
    # The starter's config holds its calibration, which no two sets of weights share. Subfolders
    # hold checkpoints, which a loaded model does not use.
    paths = sorted(folder.glob("config.json" if folder == STARTER_FOLDER else "*"))
    return [
        (path.stat().st_size, checksum(path))
        for path in paths
        if not _ABOUT_A_MODEL.search(path.name) and path.is_file() and os.access(path, os.R_OK)
    ]
