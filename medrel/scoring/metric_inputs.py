"""Documents as rows for the `evaluate` modules.

`evaluate` prints its inputs when they are malformed, so a row holds ids, types and offsets only.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from medrel.document import Document, Span
from medrel.scoring.counts import ScoreTable
from medrel.scoring.items import Items, Link, Mention, items_of
from medrel.scoring.pairing import pair_by_id
from medrel.scoring.rules import Matcher

if TYPE_CHECKING:
    from datasets import Features

Row = Mapping[str, Any]


def to_metric_row(document: Document) -> dict[str, Any]:
    return {
        "id": document.id,
        "entities": [
            {
                "id": entity.id,
                "type": mention.type,
                "spans": [list(span) for span in mention.spans],
                "joined": [list(span) for span in mention.joined],
                "words": [list(span) for span in mention.words],
            }
            for entity, mention in zip(document.entities, items_of(document).mentions, strict=True)
        ],
        "relations": [
            {"type": r.type, "head": r.head, "tail": r.tail, "reversed": r.reversed}
            for r in document.relations
        ],
    }


def metric_features() -> "Features":
    """The inputs of both modules: a row of predictions and a row of references per note."""
    from datasets import Features, List, Value  # only the `evaluate` modules need it

    name, spans = Value("string"), List(List(Value("int64")))
    row = {
        "id": name,
        "entities": List(
            {"id": name, "type": name, "spans": spans, "joined": spans, "words": spans}
        ),
        "relations": List({"type": name, "head": name, "tail": name, "reversed": Value("bool")}),
    }
    return Features({"predictions": row, "references": row})


def score_rows(
    references: Iterable[Row], predictions: Iterable[Row], *matchers: Matcher
) -> list[ScoreTable]:
    """One table per matcher. Rows are paired by id."""
    gold, predicted = (
        ((row["id"], _items_of_row(row)) for row in rows) for rows in (references, predictions)
    )
    pairs = [(expected, found or Items()) for expected, found in pair_by_id(gold, predicted)]
    return [ScoreTable.pooled(matcher(*pair) for pair in pairs) for matcher in matchers]


def _items_of_row(row: Row) -> Items:
    mentions = [
        Mention(e["type"], _spans(e["spans"]), _spans(e["joined"]), _spans(e["words"]))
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
