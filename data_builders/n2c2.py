"""n2c2 2018 Track 2: discharge summaries, annotated for medications and adverse events."""

from typing import ClassVar

from data_builders.base import CorpusBuilder, sample_notice
from data_builders.challenge import Shipment
from medrel.schema import N2C2, is_ade_or_reason

_SHIPMENT = Shipment(
    format="brat",
    schema=N2C2,
    texts="*.txt",
    training_name="training_20180910",
    test_names=("test", "gold-standard-test-data"),
    expected=(
        "training_20180910 and test, or their archives (gold-standard-test-data.zip holds test), "
        "each with <number>.txt and <number>.ann files"
    ),
)


class N2c2Builder(CorpusBuilder):
    """Builds n2c2 from the files that its organisers ship, or else from the bundled sample."""

    NAME = "n2c2"
    FORMAT = "brat"
    VALIDATION_SHARE = 0.2
    SCHEMA = N2C2
    MAX_LENGTHS: ClassVar = {
        name: 100 if is_ade_or_reason(name) else 70 for name in N2C2.relation_names
    }
    OFFICIAL_RULES = "n2c2-lenient"
    SAMPLE_NOTICE = sample_notice("n2c2", "Harvard's DBMI Data Portal (n2c2 2018, Track 2)")
    SHIPMENT = _SHIPMENT
