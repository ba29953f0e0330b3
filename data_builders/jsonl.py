"""Any corpus in medrel's own JSONL. Its schema is inferred from the training part."""

from data_builders.base import CorpusBuilder


class JsonlBuilder(CorpusBuilder):
    """Builds a dataset from one JSONL file, or a folder of them."""

    NAME = "jsonl"
    FORMAT = "jsonl"
