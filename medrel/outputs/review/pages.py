"""Rendering the review pages."""

import base64
import hashlib
import html
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import chain, pairwise
from pathlib import Path

import jinja2
from markupsafe import Markup

from medrel.document import Document
from medrel.files import atomic_file, atomic_folder, create_file
from medrel.normalization.names import Normalizer
from medrel.outputs.medications import MedicationTable, schema_of
from medrel.outputs.review.comparison import VERDICTS, Comparison, compare
from medrel.outputs.review.index import Entry, batches, by_drug, rows_of
from medrel.outputs.review.view import PLAIN_ATTRIBUTES, NoteView
from medrel.outputs.table_records import leading_cells

logger = logging.getLogger(__name__)

INDEX = "index.html"
Gold = Mapping[str, Document]
_ASSETS = {
    "index": ("page.css", "index.css", "page.js", "search.js", "index.js"),
    "note": ("page.css", "note.css", "page.js", "note.js", "navigation.js"),
}


def write_review(
    notes: Iterable[Document],
    dest: Path,
    table: MedicationTable,
    normalizer: Normalizer,
    kept: Sequence[str] = (),
    gold: Gold | None = None,
) -> None:
    """Write `index.html` and `note-1.html` onwards, holding one note's text at a time."""
    with atomic_folder(dest) as folder, atomic_file(folder / INDEX) as index:
        entries = _write_notes(notes, folder, table, normalizer, kept, gold)
        page = _template("index").generate(
            batches=batches(entries),
            kept=list(kept),
            table=by_drug(table),
            plain_attributes=PLAIN_ATTRIBUTES,
            has_gold=gold is not None,
        )
        index.writelines(page)


def inline_html(document: Document) -> str:
    """A note's page for Jupyter, in a frame that cannot reach the notebook or the network."""
    view = NoteView(Comparison(document), MedicationTable(schema_of([document])), Normalizer())
    page = _template("note").render(view=view, kept={}, number=None, gold=None)
    return (
        '<iframe sandbox="allow-scripts" title="Annotated note" '
        'style="width: 100%; height: 32rem; border: 1px solid #ccc; resize: vertical" '
        f'srcdoc="{html.escape(page)}"></iframe>'
    )


def _write_notes(
    notes: Iterable[Document],
    folder: Path,
    table: MedicationTable,
    normalizer: Normalizer,
    kept: Sequence[str],
    gold: Gold | None,
) -> Iterator[Entry]:
    """Write each note's page, and yield its entry in the index."""
    uncompared: Counter[str] = Counter()
    for number, (note, following) in enumerate(pairwise(chain(notes, [None])), 1):
        assert note is not None
        comparison, state = _against_gold(note, gold)
        view = NoteView(comparison, table, normalizer)
        _, *values = leading_cells(note, kept)
        page = _template("note").render(
            view=view,
            kept=dict(zip(kept, values, strict=True)),
            number=number,
            is_last=following is None,
            gold=state,
        )
        create_file(folder / f"note-{number}.html", page)
        remark = ""
        if state == "compared":
            remark = _errors_in_brief(comparison)
        elif state is not None:
            uncompared[state] += 1
            remark = f"Not compared: {state}"
        yield Entry(str(note.id), values, remark, rows_of(view))
    for state, count in uncompared.items():
        logger.warning("notes not compared, because %s: %s", state, f"{count:,}")


def _errors_in_brief(comparison: Comparison) -> str:
    parts = [
        f"{kind}: " + ", ".join(f"{counts[v]} {v}" for v in ("missed", "spurious") if counts[v])
        for kind, counts in comparison.counts().items()
        if counts["missed"] or counts["spurious"]
    ]
    if comparison.wrong_attributes:
        parts.append(f"Attributes: {comparison.wrong_attributes} wrong")
    return " · ".join(parts) or "No errors"


def _against_gold(document: Document, gold: Gold | None) -> tuple[Comparison, str | None]:
    """The comparison, and "compared" or the reason why there is none."""
    if gold is None:
        return Comparison(document), None
    if document.id not in gold:
        return Comparison(document), "no gold note has the same id"
    if gold[document.id].text.rstrip() != document.text.rstrip():
        return Comparison(document), "the gold note's text differs"
    return compare(document, gold[document.id]), "compared"


@cache
def _template(name: str) -> jinja2.Template:
    """A page's template, with its styles and scripts inline and a policy that allows only them."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        auto_reload=False,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    style, script = (
        "".join(
            files(__package__).joinpath(file).read_text("utf-8")
            for file in _ASSETS[name]
            if file.endswith(suffix)
        )
        for suffix in (".css", ".js")
    )
    policy = (
        f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'; "
        "base-uri 'none'; form-action 'none'"
    )
    environment.globals.update(style=Markup(style), script=Markup(script), policy=Markup(policy))
    environment.globals.update(verdicts=VERDICTS)
    return environment.get_template(f"{name}.jinja")


def _hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
