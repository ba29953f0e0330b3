"""The command's input and output flags, as keyword arguments in Python."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from medrel.files import StrPath
from medrel.inputs.columns import ReadOptions
from medrel.outputs.output import Output


class ReadKeywords(TypedDict, total=False):
    """How notes are read. Each is the flag of the same name."""

    text_column: str | None
    id_column: str | None
    keep_columns: Sequence[str]
    person_column: str | None
    date_column: str | None
    encoding: str
    dialect: str | None


class OutputKeywords(TypedDict, total=False):
    """How results are shaped. Each is the flag of the same name."""

    per: str
    anchor: str | None
    date_order: str | None
    vocabulary: StrPath | Sequence[StrPath] | None
    min_probability: float


class Keywords(ReadKeywords, OutputKeywords, total=False):
    """How notes are read, and how their results are shaped."""


def read_options(keywords: Mapping[str, Any]) -> ReadOptions:
    """The options that keywords give. An unknown one is a `TypeError`, as for any function."""
    return ReadOptions(**{**keywords, "keep_columns": _several(keywords.get("keep_columns"))})


def output_options(format: str, keywords: Mapping[str, Any]) -> Output:
    return Output(format, **{**keywords, "vocabulary": _several(keywords.get("vocabulary"))})


def split_options(format: str, keywords: Mapping[str, Any]) -> tuple[ReadOptions, Output]:
    shaping = {name: keywords[name] for name in keywords.keys() & OutputKeywords.__optional_keys__}
    reading = {name: keywords[name] for name in keywords.keys() - shaping.keys()}
    return read_options(reading), output_options(format, shaping)


def _several(given: Any) -> tuple[Any, ...]:
    """One name or path stands for a list of one, not for its letters."""
    if given is None:
        return ()
    return (given,) if isinstance(given, str | os.PathLike) else tuple(given)
