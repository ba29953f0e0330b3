"""The false positives and misses behind a score, one by one."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, TypeVar

from medrel.document import Document
from medrel.scoring.attributes import labelled, values_of
from medrel.scoring.items import Items, Link, Mention
from medrel.scoring.matching import Matching
from medrel.scoring.pairing import pair_documents
from medrel.scoring.rules import matchers

Scored = TypeVar("Scored", Mention, Link)


class Mistake(NamedTuple):
    """A false positive (`spurious`), a miss (`missed`), or an attribute's `wrong` value."""

    kind: Literal["mention", "relation", "attribute"]
    error: Literal["missed", "spurious", "wrong"]
    type: str
    """The mention's or relation's type, or the attribute's name."""
    mention: Mention
    """For a relation, its head."""
    tail: Mention | None = None
    gold: str | None = None
    """An attribute's gold value."""
    predicted: str | None = None
    """An attribute's predicted value."""
    probability: float | None = None


def find_mistakes(
    gold: Iterable[Document], predicted: Iterable[Document], rules: str = "exact"
) -> dict[str, list[Mistake]]:
    """What `score_documents` counts against the predictions, by note id and in reading order."""
    matching, notes = matchers(rules), list(pair_documents(gold, predicted))
    scored = {pair for _, expected, _ in notes for pair in labelled(expected)}

    def in_note(expected: Items, found: Items) -> Iterator[Mistake]:
        mentions = matching["entities"](expected, found)
        for error, mention, probability in _unmatched(mentions):
            yield Mistake("mention", error, mention.type, mention, probability=probability)
        yield from _attribute_mistakes(mentions.hits, scored)
        for error, link, probability in _unmatched(matching["relations"](expected, found)):
            yield Mistake(
                "relation", error, link.type, link.head, link.tail, probability=probability
            )

    return {
        note_id: sorted(in_note(expected, found), key=lambda mistake: min(mistake.mention.spans)[0])
        for note_id, expected, found in notes
    }


def _unmatched(
    matching: Matching[Scored],
) -> Iterator[tuple[Literal["missed", "spurious"], Scored, float | None]]:
    yield from (("missed", item, None) for item in matching.missed)
    yield from (("spurious", item, item.score) for item in matching.spurious)


def _attribute_mistakes(
    hits: Sequence[tuple[Mention, Mention]], scored: set[tuple[str, str]]
) -> Iterator[Mistake]:
    for expected, found in hits:
        for name, (gold, predicted) in values_of(expected, found):
            if gold != predicted and (name, expected.type) in scored:
                yield Mistake(
                    "attribute",
                    "spurious" if gold is None else "missed" if predicted is None else "wrong",
                    name,
                    expected,
                    gold=gold,
                    predicted=predicted,
                    probability=dict(found.attribute_scores).get(name),
                )
