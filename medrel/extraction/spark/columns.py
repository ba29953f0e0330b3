"""Spark columns: by any name, as text, and for Arrow types."""

import pyarrow as pa
from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import FractionalType, StructField

ENTITIES, TEXT, ERROR = "entities", "text", "error"
RUN = "medrel"
"""The key, in the metadata of the results' `entities`, of their schema and columns' roles."""


def column(name: str) -> Column:
    return functions.col("`" + name.replace("`", "``") + "`")


def as_text(frame: DataFrame, name: str) -> Column:
    """A column as strings. A whole number has no exponent or decimals, whatever its type."""
    values = column(name)
    if isinstance(frame.schema[name].dataType, FractionalType):
        whole = values.try_cast("decimal(38, 0)")
        return functions.when(whole == values, whole.cast("string")).otherwise(
            values.cast("string")
        )
    return values.cast("string")


def spark_fields(schema: pa.Schema) -> list[StructField]:
    return [StructField(field.name, from_arrow_type(field.type)) for field in schema]
