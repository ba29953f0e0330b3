"""Any corpus in medrel's own JSONL. Its schema is inferred from the training part."""

from pathlib import Path

from data_builders.base import CorpusBuilder
from data_builders.corpus import Notes
from data_builders.folders import read_split_folders


class JsonlBuilder(CorpusBuilder):
    NAME = "jsonl"
    FORMAT = "jsonl"

    @classmethod
    def read_parts(cls, source: Path) -> Notes:
        return read_split_folders(source, cls.FORMAT)
