"""Quoting a note: a mention's words and the sentence that holds it, as clean text on one line."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property

from medrel.document import Document, Entity, Span
from medrel.text.clean import clean_note

MAX_SENTENCE = 600
"""The most characters quoted, so that a note with no full stop is not repeated in every row."""

_MARKER = r"(?:[-*•·▪●–]|\(?\d{1,2}[.)])[ \t]+"
_ITEM = re.compile(rf"[ \t]*(?P<marker>{_MARKER})?")
_BULLET = re.compile(r"\A[-*•·▪●–] ")
_STOP = re.compile(r"[.!?][\"')\]]?[ \t]+(?=[^\sa-z])")
_TITLE_OR_NUMBER = re.compile(
    r"(?:\b(?i:dr|mr|mrs|ms|st|vs|approx|e\.g|i\.e)|\b[CEHS]|(?:^|[.:,])[ \t]*\d{1,2})\.\Z",
    re.MULTILINE,
)
_ABBREVIATION = re.compile(r"(?i)(?:\b[a-z]|\b(?:no|mg|mcg|ml|tabs?|caps?|hrs?|inj)|\dh)\.\Z")
_SENTENCE_START = re.compile(rf"[A-Z][a-z]|[AI] [a-z]|[A-Z][A-Z /]{{3,40}}:|{_MARKER}")
_LINE_BREAK = re.compile(r"\r\n?|\n")
_UNFINISHED = re.compile(
    r"(?i)(?:,|\b(?:a|an|the|and|or|of|on|to|for|with|by|from|in|at|is|was|his|her))\Z"
)
_WRAP_WIDTHS = range(35, 135)


class Quoter:
    """Quotes one note. Entities are those of the note as it was given."""

    def __init__(self, document: Document) -> None:
        clean = clean_note(document)
        self.text = clean.text
        """The note's clean text."""
        self._entities = clean.entities_by_id()

    def spans(self, entity: Entity) -> tuple[Span, ...]:
        """Where a mention lies in the clean text."""
        return self._entities[entity.id].spans

    def words(self, entity: Entity) -> str:
        """A mention's text."""
        return " ".join(word for a, b in self.spans(entity) for word in self.text[a:b].split())

    def sentence(self, entity: Entity, limit: int | None = None) -> str:
        """The sentence or list line that holds a mention, in at most `limit` characters.

        A longer one is cut around the mention, and an ellipsis marks each cut.
        """
        mention, room = self._entities[entity.id], (limit or MAX_SENTENCE) - len("…  …")
        start, end = mention.start, min(mention.end, mention.start + room)
        first = self._breaks[bisect_right(self._breaks, start) - 1]
        last = self._breaks[bisect_left(self._breaks, end)]
        room -= end - start
        left = max(first, start - max(room // 2, room - (last - end)))
        right = min(last, end + room - (start - left))
        before, after = self.text[left:start], self.text[end:right]
        if left > first:
            before = "… " + before.partition(" ")[2]
        if right < last:
            after = after.rpartition(" ")[0] + " …"
        return _BULLET.sub("", " ".join((before + self.text[start:end] + after).split()))

    @cached_property
    def _breaks(self) -> list[int]:
        return sorted({0, len(self.text), *self._sentence_ends(), *self._line_ends()})

    def _sentence_ends(self) -> Iterator[int]:
        text = self.text
        for stop in _STOP.finditer(text):
            last_word = (text, max(stop.start() - 8, 0), stop.start() + 1)
            if _TITLE_OR_NUMBER.search(*last_word):
                continue
            if not _ABBREVIATION.search(*last_word) or _SENTENCE_START.match(text, stop.end()):
                yield stop.end()

    def _line_ends(self) -> Iterator[int]:
        """The line breaks that a writer meant, and not those that only wrap a long line."""
        lines = [line.rstrip() for line in _LINE_BREAK.split(self.text)]
        starts = [0, *(found.end() for found in _LINE_BREAK.finditer(self.text))]
        mentions = {entity.start for entity in self._entities.values()}

        def opens_with_mention(number: int) -> bool:
            item = _ITEM.match(lines[number])
            return item is not None and starts[number] + item.end() in mentions

        for number in range(1, len(lines)):
            width = max(map(len, lines[max(number - 3, 0) : number + 2]))
            if not _wraps(lines[number - 1], lines[number], width) or (
                opens_with_mention(number)
                and opens_with_mention(number - 1)
                and not _UNFINISHED.search(lines[number - 1][-6:])
            ):
                yield starts[number]


def _wraps(line: str, following: str, width: int) -> bool:
    """Whether `following` goes on with `line`, in text whose lines are `width` long."""
    item = _ITEM.match(following)
    if not line or not following or (item and item["marker"]):
        return False
    word = following.split(maxsplit=1)[0]
    if word.endswith(":") or line.endswith(":") or width not in _WRAP_WIDTHS:
        return False
    if _UNFINISHED.search(line[-6:]):
        return True
    is_full = len(line) + 1 + len(word) > 0.9 * width
    is_closed = line[-1] in ".!?" and not _ABBREVIATION.search(line[-8:])
    return is_full and not is_closed and not word[0].isupper()
