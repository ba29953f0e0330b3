"""Any BioC corpus, as XML or JSON. Its schema is inferred from the training part."""

from data_builders.base import CorpusBuilder


class BiocBuilder(CorpusBuilder):
    NAME = "bioc"
    FORMAT = "bioc"
