"""BioC's XML, read into and written from the shape of BioC's JSON."""

import re
from collections.abc import Generator, Mapping
from html import escape
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from medrel.errors import MedrelError

MAX_DEPTH = 32
ILLEGAL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
"""The characters that XML cannot hold, even escaped."""
HEADER = (
    "<?xml version='1.0' encoding='utf-8' standalone='yes'?>\n"
    "<collection><source>medrel</source><date/><key/>\n"
)
FOOTER = "</collection>\n"

_LISTS = ("passage", "sentence", "annotation", "relation", "location", "node")
_ATTRIBUTES = {"annotation": ("id",), "relation": ("id",)} | {
    "location": ("offset", "length"),
    "node": ("refid", "role"),
}


class _Documents:
    """Builds one `<document>` at a time, so that a collection of any size streams."""

    def __init__(self, where: str) -> None:
        self.where = where
        self.finished: list[Element] = []
        self.builder: TreeBuilder | None = None
        self.depth = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise MedrelError(f"{self.where} nests elements more than {MAX_DEPTH} deep.")
        if self.depth == 1 and tag != "collection":
            raise MedrelError(f"{self.where} is not BioC: its root element is not <collection>.")
        if self.depth == 2 and tag == "document":
            self.builder = TreeBuilder()
        if self.builder:
            self.builder.start(tag, attributes)

    def data(self, text: str) -> None:
        if self.builder:
            self.builder.data(text)

    def end(self, tag: str) -> None:
        if self.builder:
            element = self.builder.end(tag)
            if self.depth == 2:
                self.finished.append(element)
                self.builder = None
        self.depth -= 1

    def refuse_entity(self, *_: object) -> None:
        raise MedrelError(
            f"{self.where} declares or uses an XML entity of its own. BioC needs none, and they "
            "can expand without bound or read other files, so they are refused."
        )


def read_records(file: Path, where: str) -> Generator[dict[str, Any], None, None]:
    """A collection's documents. No DTD or other file is ever opened."""
    documents = _Documents(where)
    parser = expat.ParserCreate()
    parser.buffer_text = parser.specified_attributes = True
    parser.StartElementHandler = documents.start
    parser.CharacterDataHandler = documents.data
    parser.EndElementHandler = documents.end
    parser.EntityDeclHandler = parser.SkippedEntityHandler = documents.refuse_entity
    with file.open("rb") as stream:
        at_end = False
        while not at_end:
            chunk = stream.read(1 << 20)
            at_end = not chunk
            try:
                parser.Parse(chunk, at_end)
            except expat.ExpatError as error:
                raise MedrelError(f"{where} is not valid XML: {error}.") from None
            except (LookupError, ValueError):
                raise MedrelError(f"{where} declares an unsupported encoding. Use UTF-8.") from None
            yield from map(_to_record, documents.finished)
            documents.finished.clear()


def to_xml(record: Mapping[str, Any], tag: str = "document") -> str:
    """One element, with its children in the order of the record's keys."""
    names = _ATTRIBUTES.get(tag, ())
    attributes = "".join(f" {name}={_quoted(str(record[name]))}" for name in names)
    children = []
    for key, value in record.items():
        if key == "infons":
            children += [f"<infon key={_quoted(k)}>{_text(v)}</infon>" for k, v in value.items()]
        elif isinstance(value, list):
            children += [to_xml(item, key.removesuffix("s")) for item in value]
        elif key not in names:
            children.append(f"<{key}>{_text(str(value))}</{key}>")
    if not children:
        return f"<{tag}{attributes}/>"
    return f"<{tag}{attributes}>{''.join(children)}</{tag}>\n"


def _text(text: str) -> str:
    return escape(text, quote=False).replace("\r", "&#13;")  # a parser would turn a bare CR into LF


def _quoted(value: str) -> str:
    return f'"{escape(value)}"'


def _to_record(element: Element) -> dict[str, Any]:
    attributes = _ATTRIBUTES.get(element.tag, ())
    record: dict[str, Any] = {k: v for k, v in element.items() if k in attributes}
    for child in element:
        if child.tag in _LISTS:
            record.setdefault(f"{child.tag}s", []).append(_to_record(child))
        elif child.tag == "infon":
            record.setdefault("infons", {})[child.get("key", "")] = (child.text or "").strip()
        elif child.tag == "text":
            record["text"] = record.get("text", "") + "".join(child.itertext())
        elif child.tag in ("id", "offset"):
            record[child.tag] = (child.text or "").strip()
    return record
