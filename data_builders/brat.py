"""Any brat standoff corpus. Its schema is inferred from the training part."""

from data_builders.base import CorpusBuilder


class BratBuilder(CorpusBuilder):
    """Builds a dataset from a folder of brat files."""

    NAME = "brat"
    FORMAT = "brat"
