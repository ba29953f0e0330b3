"""Extraction on Spark: a DataFrame of notes in, a DataFrame of results out."""

from medrel.extraction.spark.annotating import extract
from medrel.extraction.spark.results import medication_table, patient_table, write

__all__ = ["extract", "medication_table", "patient_table", "write"]
