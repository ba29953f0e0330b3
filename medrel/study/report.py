"""Writing a study's report: the paper's Tables 3 and 4, with the spread across seeds."""

from pathlib import Path

from medrel.display import markdown_table
from medrel.files import atomic_file
from medrel.scoring.significance import Difference, error_rate_reduction
from medrel.study import published
from medrel.study.outcome import SYSTEMS, Outcome, length_name
from medrel.study.plots import plot_lengths, plot_seeds


def write_report(outcome: Outcome, folder: Path) -> Path:
    plot_seeds(outcome, folder / "seeds.png")
    sections = [
        "# Random against Edge sampling",
        *([f"> {outcome.sample_notice}"] if outcome.sample_notice else []),
        "Test scores by the exact rule, with gold entities: the mean and standard deviation over "
        f"the seeds {', '.join(map(str, outcome.seeds))}. Maximum length: "
        f"{length_name(outcome.length)}.",
        _scores(outcome),
        "![F1 of each system and seed](seeds.png)",
    ]
    if outcome.edge_against_random:
        sections += [
            "## Edge over random",
            _gains(outcome),
            "Each seed on its own. The interval resamples notes; McNemar's test treats relations "
            "as independent. Neither covers the variation between seeds.",
            _significance(outcome),
        ]
    if outcome.length_trials:
        plot_lengths(outcome, folder / "lengths.png")
        sections += ["## The choice of length", _lengths(outcome), "![Lengths](lengths.png)"]
    if not outcome.sample_notice and outcome.schema.name in published.SCORES:
        sections += [
            "## Published F1",
            "The paper's figures, beside ours under the corpus's official rules.",
            _published(outcome),
        ]
    with atomic_file(folder / "report.md") as file:
        file.write("\n\n".join(sections) + "\n")
    return folder / "report.md"


def _scores(outcome: Outcome) -> str:
    def cell(system: str, row: str) -> str:
        precision, recall = (outcome.score(system, row, m).mean for m in ("precision", "recall"))
        return f"{precision:.3f} / {recall:.3f} / {outcome.score(system, row)}"

    return markdown_table(
        ["Relation", *(f"{SYSTEMS[system]} (P / R / F1)" for system in outcome.runs)],
        ([row, *(cell(system, row) for system in outcome.runs)] for row in outcome.rows),
    )


def _gains(outcome: Outcome) -> str:
    rows = []
    for row in outcome.rows:
        gains = [
            f"{outcome.score('edge', row, m).mean - outcome.score('random', row, m).mean:+.3f}"
            for m in ("precision", "recall", "f1")
        ]
        reduction = error_rate_reduction(*(outcome.score(s, row).mean for s in ("random", "edge")))
        rows.append([row, *gains, "" if reduction is None else f"{reduction:+.1%}"])
    return markdown_table(["Relation", "Precision", "Recall", "F1", "Error rate reduction"], rows)


def _significance(outcome: Outcome) -> str:
    def cells(difference: Difference) -> list[str]:
        interval = "{:+.3f} to {:+.3f}".format(*difference.interval) if difference.interval else ""
        return [f"{difference.f1_difference:+.3f}", interval, f"{difference.mcnemar.p_value:.3g}"]

    rows = [
        [seed, name, *cells(difference)]
        for seed, comparison in zip(outcome.seeds, outcome.edge_against_random, strict=True)
        for name, difference in (
            (published.OVERALL, comparison.overall),
            (published.ADE_AND_REASON, comparison.ade_and_reason),
        )
        if difference
    ]
    return markdown_table(["Seed", "Relations", "F1 gain", "95% interval", "McNemar's p"], rows)


def _lengths(outcome: Outcome) -> str:
    return markdown_table(
        ["Length", "Validation F1 (Edge, first seed)", "Gold short enough", "Chosen"],
        (
            [
                length_name(length),
                f"{results['eval_f1']:.3f}",
                f"{results['eval_coverage']:.1%}",
                "yes" if length == outcome.length else "",
            ]
            for length, results in outcome.length_trials.items()
        ),
    )


def _published(outcome: Outcome) -> str:
    paper = published.SCORES[outcome.schema.name]
    names = {"best": "Challenge's best", "random": "Paper, random", "edge": "Paper, Edge"}
    return markdown_table(
        ["Relation", *names.values(), *(SYSTEMS[system] for system in outcome.runs)],
        (
            [
                row,
                *(f"{paper[system][row].f1:.3f}" for system in names),
                *(outcome.score(system, row, official=True) for system in outcome.runs),
            ]
            for row in outcome.rows
        ),
    )
