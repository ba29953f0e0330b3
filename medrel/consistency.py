"""Whether a document's annotations fit its text and each other."""

from medrel.document import Document
from medrel.errors import NoteError


def check_document(document: Document, where: str | None = None) -> None:
    """For documents that no reader has assembled: JSON records, and those that callers build."""
    if problem := _first_problem(document):
        raise NoteError(f"{f'{where}, ' if where else ''}note {document.id}: {problem}.")


def _first_problem(document: Document) -> str | None:
    if not isinstance(document.text, str):
        return f"its text is of type {type(document.text).__name__}, not str"
    ids, size = set(), len(document.text)
    for entity in document.entities:
        if entity.id in ids:
            return f"two entities have the id {entity.id}"
        ids.add(entity.id)
        try:
            outside = [f"[{a}, {b}]" for a, b in entity.spans if not 0 <= a < b <= size]
        except (TypeError, ValueError):
            return f"the entity {entity.id} needs its spans as pairs, such as ((0, 6),)"
        if not len(entity.spans):
            return f"the entity {entity.id} has no span"
        if outside:
            return (
                f"the entity {entity.id} has the span {outside[0]}, which is empty or beyond the "
                f"note's {size} characters"
            )
    for number, relation in enumerate(document.relations):
        # The stated value is not shown: a common mistake is to give the mention's words.
        if relation.head not in ids or relation.tail not in ids:
            end = "tail" if relation.head in ids else "head"
            return f"relations.{number}.{end} is not an entity's id"
    return None
