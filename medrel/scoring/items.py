"""A note's annotations without its text: all that any matching rule looks at."""

from collections.abc import Iterable
from typing import NamedTuple

from medrel.document import Document, Span, check_document


class Word(NamedTuple):
    """One word of a mention, with the mention's type."""

    type: str
    span: Span


class Mention(NamedTuple):
    """An entity, with the forms of its spans that the rules compare."""

    type: str
    spans: tuple[Span, ...]
    joined: tuple[Span, ...]
    """Its spans in order, joined where only whitespace separates them, and none at their ends."""
    words: tuple[Span, ...]
    """Its spans cut at each U+0020, as MADE's scorer cuts them."""
    attributes: tuple[tuple[str, str], ...] = ()
    """Names and values."""
    score: float | None = None
    attribute_scores: tuple[tuple[str, float], ...] = ()


class Link(NamedTuple):
    """A relation, with its mentions in place of their ids."""

    type: str
    head: Mention
    tail: Mention
    reversed: bool
    score: float | None = None

    @property
    def as_listed(self) -> tuple[Mention, Mention]:
        """Its two mentions, in the order of its file.

        Both official scorers go by the order in the file, so an unusual one is a mismatch.
        """
        return (self.tail, self.head) if self.reversed else (self.head, self.tail)


class Items(NamedTuple):
    """The `mentions` and `links` of one note, in the form that the rules compare."""

    mentions: tuple[Mention, ...] = ()
    links: tuple[Link, ...] = ()


def items_of(document: Document) -> Items:
    check_document(document)
    text = document.text
    mentions = [
        Mention(
            e.type,
            tuple((start, end) for start, end in e.spans),
            _joined(text, e.spans),
            tuple(_words(text, e.spans)),
            tuple(e.attributes.items()),
            e.score,
            tuple(e.attribute_scores.items()),
        )
        for e in document.entities
    ]
    by_id = {e.id: mention for e, mention in zip(document.entities, mentions, strict=True)}
    links = (
        Link(r.type, by_id[r.head], by_id[r.tail], r.reversed, r.score) for r in document.relations
    )
    return Items(tuple(mentions), tuple(links))


def _joined(text: str, spans: tuple[Span, ...]) -> tuple[Span, ...]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and not text[joined[-1][1] : start].strip():
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return tuple(filter(None, (_trimmed(text, *span) for span in joined))) or tuple(joined)


def _trimmed(text: str, start: int, end: int) -> Span | None:
    words = text[start:end].lstrip()
    return (end - len(words), end - len(words) + len(words.rstrip())) if words else None


def _words(text: str, spans: tuple[Span, ...]) -> Iterable[Span]:
    for start, end in spans:
        for word in text[start:end].split(" "):
            if word:
                yield start, start + len(word)
            start += len(word) + 1
