"""MADE 1.0: notes of cancer patients, annotated for medications and adverse events."""

from typing import ClassVar

from data_builders.base import CorpusBuilder, sample_notice
from data_builders.challenge import Shipment
from medrel.schema import MADE, is_ade_or_reason

_SHIPMENT = Shipment(
    format="made",
    schema=MADE,
    texts="../corpus/*",
    training_name="made-1.0",
    test_names=("made_test_data",),
    expected=(
        "MADE-1.0 and made_test_data, or archives of them, "
        "each with corpus/ and annotations/*.bioc.xml"
    ),
)


class MadeBuilder(CorpusBuilder):
    """Builds MADE from the files that its organisers ship, or else from the bundled sample."""

    NAME = "made"
    FORMAT = "made"
    SCHEMA = MADE
    MAX_LENGTHS: ClassVar = {
        name: 512 if is_ade_or_reason(name) else 182 for name in MADE.relation_names
    }
    OFFICIAL_RULES = "made"
    SAMPLE_NOTICE = sample_notice("MADE", "the organisers of the MADE 1.0 challenge (UMass BioNLP)")
    SHIPMENT = _SHIPMENT
