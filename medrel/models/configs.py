"""What each kind of model folder says about itself in `config.json`."""

from importlib import import_module
from typing import Any, ClassVar, Literal

from transformers import AutoConfig, PreTrainedConfig

from medrel.inference.joint import settings
from medrel.inference.loading import FORMAT_VERSION

Task = Literal["entities", "relations"]


class MedrelConfig(PreTrainedConfig):
    """What every medrel model stores."""

    task: ClassVar[Task]
    """Which script trains it, and what its runs score."""
    implementation: ClassVar[str]
    """The module that defines and registers the model."""

    format_version: int = FORMAT_VERSION
    schema: dict[str, Any] | None = None
    provenance: dict[str, Any] | None = None
    """The corpus, base encoder, sampler, seeds and earlier models that it was trained from."""

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        # AutoModel reads the config first, so a model need not be imported before this.
        import_module(cls.implementation)
        return super().from_dict(config_dict, **kwargs)


class EncoderConfig(MedrelConfig):
    """What every model on a pretrained encoder stores."""

    transformer: dict[str, Any] | None = None
    """The encoder's own config."""
    special_ids: list[int] | None = None
    """The tokens that begin and end a sequence."""
    longest_sequence: int = 512
    """The most tokens that the encoder can read, with those two."""
    runtime: str = "torch"
    """Or, once exported, "onnx" or "onnx-int8"."""


class RelationConfig(EncoderConfig):
    """What the pair model and the shared model store."""

    task = "relations"

    reach: dict[str, int] | None = None
    """The maximum length of a pair, in tokens, for each relation type."""
    threshold: float = 0.4
    """The calibrated probability above which a relation is reported."""
    calibration: list[float] | None = None
    """Platt scaling's slope and intercept. Without them, a pair model gives its likeliest class."""


class PairConfig(RelationConfig):
    """What the pair model stores."""

    model_type = "medrel-pair"
    implementation = "medrel.models.baselines.pair"


class SharedConfig(RelationConfig):
    """What the shared model stores."""

    model_type = "medrel-shared"
    implementation = "medrel.models.shared.model"

    window: int = 96
    """The most tokens that the encoder reads at once."""


class JointConfig(EncoderConfig):
    """What the joint model stores. `JointSettings` describes the fields that shape prediction."""

    model_type = settings.MODEL_TYPE
    task = "relations"
    implementation = "medrel.models.joint.model"

    reach: dict[str, int] | None = None
    window: int = 176
    context: list[int] | None = None
    screen_threshold: float | None = None
    threshold: float = 0.4
    calibration: dict[str, list[float]] | None = None
    embedding_table: str | None = None
    """The name of the token embeddings among the weights."""
    precision: str | None = None
    """That of the folder's ONNX encoder: "float32" or "int8". None if it has no graphs."""


class SvmConfig(MedrelConfig):
    """What an SVM model stores.

    `vocabulary_size` counts its words, and `classifiers` holds the arguments of each relation
    type's `Classifier`.
    """

    model_type = "medrel-svm"
    task = "relations"
    implementation = "medrel.models.baselines.svm"

    vocabulary_size: int = 0
    classifiers: list[dict[str, Any]] | None = None


class TaggerConfig(EncoderConfig):
    """What the transformer tagger stores."""

    model_type = "medrel-transformer"
    task = "entities"
    implementation = "medrel.models.tagger"

    window: int = 256
    """The most tokens that the encoder reads at once."""
    threshold: float = 0.4
    """The probability above which a mention is reported."""
    trims_offsets: bool = False
    """Whether features ignore a token's leading space. Only early models learned otherwise."""


class BilstmCrfConfig(MedrelConfig):
    """What a BiLSTM-CRF stores.

    `vocabulary_sizes` counts the entries of each embedding table, and each `_size` is the width of
    an embedding or of one direction of an LSTM.
    """

    model_type = "medrel-bilstm-crf"
    task = "entities"
    implementation = "medrel.models.baselines.bilstm_crf"

    vocabulary_sizes: dict[str, int] | None = None
    word_size: int = 300
    affix_size: int = 30
    character_size: int = 50
    character_lstm_size: int = 25
    word_lstm_size: int = 50
    dropout: float = 0.6


CONFIGS: dict[str, type[MedrelConfig]] = {
    config.model_type: config
    for config in (JointConfig, PairConfig, SharedConfig, SvmConfig, TaggerConfig, BilstmCrfConfig)
}
for model_type, config in CONFIGS.items():
    AutoConfig.register(model_type, config, exist_ok=True)
