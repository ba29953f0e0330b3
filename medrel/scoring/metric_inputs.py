"""Documents as rows for the `evaluate` modules.

`evaluate` prints its inputs when they are malformed, so a row holds only ids, labels and offsets.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from medrel.document import Document, Span
from medrel.formats.records import arrow_schema, to_row
from medrel.scoring.counts import Scores
from medrel.scoring.items import Items, Link, Mention, items_of
from medrel.scoring.matching import Matcher
from medrel.scoring.pairing import pair_by_id
from medrel.scoring.rules import score_items

if TYPE_CHECKING:
    import pyarrow as pa

Row = Mapping[str, Any]

_UNUSED = ("text", "score", "attribute_scores", "mismatched")
_FROM_TEXT = ("joined", "words")
"""The fields of `Mention` that only the text can give."""


def to_metric_row(document: Document) -> dict[str, Any]:
    """A note's row for `predictions` or `references`."""
    mentions = items_of(document).mentions
    row = to_row(document, _UNUSED)
    for entity, mention in zip(row["entities"], mentions, strict=True):
        entity |= {name: [list(span) for span in getattr(mention, name)] for name in _FROM_TEXT}
    return row


def metric_schema() -> "pa.Schema":
    """The inputs of both modules: a row of predictions and a row of references per note."""
    import pyarrow as pa

    types = {field.name: field.type for field in arrow_schema(_UNUSED)}
    entity = {field.name: field.type for field in types["entities"].value_type}
    types["entities"] = pa.list_(pa.struct(entity | dict.fromkeys(_FROM_TEXT, entity["spans"])))
    return pa.schema(dict.fromkeys(("predictions", "references"), pa.struct(types)))


def score_rows(
    references: Iterable[Row], predictions: Iterable[Row], matching: Mapping[str, Matcher]
) -> Scores:
    """One table per matcher. Rows are paired by id."""
    gold, predicted = (
        ((row["id"], _items_of_row(row)) for row in rows) for rows in (references, predictions)
    )
    pairs = ((expected, found or Items()) for expected, found in pair_by_id(gold, predicted))
    return score_items(pairs, matching)


def _items_of_row(row: Row) -> Items:
    mentions = [
        Mention(
            e["type"],
            _spans(e["spans"]),
            _spans(e["joined"]),
            _spans(e["words"]),
            tuple((entry["key"], entry["value"]) for entry in e["attributes"] or ()),
        )
        for e in row["entities"]
    ]
    by_id = {e["id"]: mention for e, mention in zip(row["entities"], mentions, strict=True)}
    links = (
        Link(r["type"], by_id[r["head"]], by_id[r["tail"]], bool(r["reversed"]))
        for r in row["relations"]
    )
    return Items(tuple(mentions), tuple(links))


def _spans(pairs: Iterable[Sequence[int]]) -> tuple[Span, ...]:
    return tuple((start, end) for start, end in pairs)
