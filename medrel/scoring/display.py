"""Scores and comparisons as terminal tables."""

from typing import TYPE_CHECKING

from medrel.display import print_table
from medrel.schema import is_ade_or_reason
from medrel.scoring.counts import Scores

if TYPE_CHECKING:
    from medrel.scoring.significance import Comparison

_GROUP, _OVERALL = "ADE+Reason", "Overall"


def print_scores(scores: Scores, rules: str) -> None:
    tables = {title.capitalize(): table for title, table in scores.items()}
    tables |= {f"Attribute {name}": table for name, table in scores.attributes.items()}
    for title, table in tables.items():
        rows = list(table.by_type.items())
        if title == "Relations" and sum(map(is_ade_or_reason, table.by_type)) > 1:
            rows.append((_GROUP, table.ade_and_reason))
        print_table(
            (f"{title} ({rules})", "TP", "FP", "FN", "Precision", "Recall", "F1"),
            (
                (name, *map(str, (c.tp, c.fp, c.fn)), *(f"{s:.4f}" for s in c.scores().values()))
                for name, c in [*rows, (_OVERALL, table.overall)]
            ),
        )


def print_comparison(comparison: "Comparison") -> None:
    _print_differences("Type", comparison)
    for name, by_value in comparison.attributes.items():
        print()
        if by_value.by_type:
            _print_differences(f"Attribute {name}", by_value)
        else:
            print(f"Attribute {name}: no mention that both systems found has it.")


def _print_differences(title: str, comparison: "Comparison") -> None:
    rows = list(comparison.by_type.items())
    if comparison.ade_and_reason and sum(map(is_ade_or_reason, comparison.by_type)) > 1:
        rows.append((_GROUP, comparison.ade_and_reason))
    print_table(
        (title, "F1 A", "F1 B", "B - A", "95% interval", "Error rate\nreduction", "McNemar p"),
        (
            (
                *(name, f"{d.a.f1:.4f}", f"{d.b.f1:.4f}", f"{d.f1_difference:+.4f}"),
                "-" if d.interval is None else "{:+.3f} to {:+.3f}".format(*d.interval),
                "-" if d.error_rate_reduction is None else f"{d.error_rate_reduction:.1%}",
                f"{d.mcnemar.p_value:.3g}",
            )
            for name, d in [*rows, (_OVERALL, comparison.overall)]
        ),
    )
    test = comparison.overall.mcnemar
    print(
        f"Notes: {comparison.notes:,}. Only A right: {test.only_a_right:,}. Only B right: "
        f"{test.only_b_right:,}. Both right: {test.both_right:,}. Both wrong: {test.both_wrong:,}."
    )
