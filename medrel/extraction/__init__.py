"""From raw notes to annotations, a medication table and a review page."""

from medrel.extraction.extractor import Extractor

__all__ = ["Extractor"]
