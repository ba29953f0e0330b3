"""What a joint model's `config.json` says about reading notes and decoding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from medrel.schema import Schema

MODEL_TYPE = "medrel-joint"


@dataclass(frozen=True)
class JointSettings:
    """The part of a joint model that is not its network."""

    schema: Schema
    max_lengths: Mapping[str, int]
    """The longest pair, in tokens, for each relation type."""
    window: int
    """The most tokens that the encoder reads at once."""
    context: Sequence[int] | None
    """How many tokens it reads before and after an anchor. None if it reads whole notes."""
    screen_threshold: float | None
    """The screen's logit above which a token may be an anchor. None if there is no screening."""
    threshold: float
    """The probability above which a link is reported."""
    calibration: Mapping[str, Sequence[float]]
    """Logistic weights by label; see `decoding`."""

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> "JointSettings":
        return cls(
            Schema.from_dict(config["schema"]),
            config["reach"] or {},
            min(config["window"], config["longest_sequence"] - 2),
            config["context"],
            config["screen_threshold"],
            config["threshold"],
            config["calibration"] or {},
        )
