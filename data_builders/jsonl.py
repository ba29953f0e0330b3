"""Any corpus in medrel's own JSONL. Its schema is inferred from the training part."""

from data_builders.base import CorpusBuilder


class JsonlBuilder(CorpusBuilder):
    NAME = "jsonl"
    FORMAT = "jsonl"
