"""Any BioC corpus, as XML or JSON. Its schema is inferred from the training part."""

from data_builders.base import CorpusBuilder


class BiocBuilder(CorpusBuilder):
    """Builds a dataset from a folder of BioC files."""

    NAME = "bioc"
    FORMAT = "bioc"
