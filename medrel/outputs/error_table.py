"""A score's mistakes as a table, each with its words and its sentence."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from medrel.document import Document, Entity
from medrel.outputs.quoting import Quoter
from medrel.outputs.table_files import write_csv
from medrel.outputs.table_records import Column, Row
from medrel.scoring.mistakes import Mistake

COLUMNS = (
    *map(Column, ("note_id", "kind", "error", "type", "text", "linked_text")),
    *map(Column, ("gold", "predicted", "sentence")),
    Column("offsets", "spans"),
    Column("linked_offsets", "spans"),
    Column("probability", "probability"),
)


def write_error_table(
    gold: Iterable[Document], mistakes: Mapping[str, Sequence[Mistake]], dest: Path
) -> None:
    """Write a private CSV file with a row per mistake, in the order of the gold notes."""
    write_csv(COLUMNS, (row for note in gold for row in _rows(note, mistakes[note.id])), dest)


def _rows(note: Document, mistakes: Sequence[Mistake]) -> Iterator[Row]:
    mentions = {m.spans for mistake in mistakes for m in (mistake.mention, mistake.tail) if m}
    entities = {spans: Entity(str(number), "", spans) for number, spans in enumerate(mentions)}
    # The predictions' text may have more whitespace at its end than the gold text.
    text = note.text.ljust(max((entity.end for entity in entities.values()), default=0))
    quoter = Quoter(Document(note.id, text, tuple(entities.values())))
    for mistake in mistakes:
        head = entities[mistake.mention.spans]
        tail = entities[mistake.tail.spans] if mistake.tail else None
        yield (
            *(note.id, mistake.kind, mistake.error, mistake.type),
            *(quoter.words(head), tail and quoter.words(tail), mistake.gold, mistake.predicted),
            *(quoter.sentence(head), head.spans, tail and tail.spans, mistake.probability),
        )
