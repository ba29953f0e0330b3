"""From the words of a prescription to its daily dose, schedule, route and duration."""

from collections.abc import Mapping, Sequence

from medrel.document import Span
from medrel.normalization.doses.records import Prescription, Quantity, Route, Schedule

__all__ = ["Prescription", "Quantity", "Route", "Schedule", "prescription"]


def prescription(
    text: str, drug_span: Span, parts: Mapping[str, Sequence[Span]], drugs: Sequence[Span] = ()
) -> Prescription:
    """Read how the drug at `drug_span` is taken.

    `parts` gives the spans linked to the drug by role, and `drugs` the spans of all the note's
    drug mentions, in order. All are offsets into `text`, the note's clean text.
    """
    return Prescription()
