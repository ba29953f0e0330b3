"""What a browser would not show of a note that holds HTML."""

import re
from collections.abc import Iterator
from html import unescape
from html.entities import html5
from html.parser import HTMLParser

from medrel.text.escapes import Edit

_BLOCKS = {
    *("html", "head", "body", "title", "p", "br", "hr", "div", "pre", "blockquote", "center"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li", "dl", "dt", "dd", "table", "tr"),
    *("thead", "tbody", "tfoot", "caption", "section", "article", "header", "footer"),
    *("paragraph", "list", "item"),  # CDA's narrative
}
_CELLS = {"td", "th"}
_INLINE = {
    *("a", "b", "i", "u", "s", "em", "strong", "span", "font", "sub", "sup", "small", "big"),
    *("mark", "ins", "del", "strike", "abbr", "code", "tt", "nobr", "wbr", "content"),
}
_UNSEEN = {"style", "script", "xml"}
# Other names are tags only where the note closes them, so <NAME> and <TITLE> stay placeholders.
_KNOWN = (_BLOCKS | _CELLS | _INLINE | {"img", "input", "meta", "link", "col"}) - {
    *("title", "section", "header", "footer", "list", "item", "content", "code"),
}

_NAME = r"[A-Za-z][\w:-]{0,40}+"
_CLOSING = re.compile(rf"</({_NAME})\s*+>")
# "<a week ago, now >" is prose: a tag's attributes have values.
_OPENING = re.compile(
    rf"<(?:/?(?P<name>{_NAME})(?:(?:\s++[\w:-]++){{1,3}}\s*+=[^<>]*+(?:>|(?P<cut>\Z))"
    r"|\s*+(?:nowrap|noshade)?\s*+(?P<empty>/)?>)"
    r"|(?P<comment>!--)|(?P<declaration>(?:!doctype|\?xml|!\[if\s|!\[endif(?=\]>))[^<>]*+>))?",
    re.IGNORECASE,
)
_REFERENCE = re.compile(r"&(?:amp;)?(#\d{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z]\w{1,30};|nbsp)")
_BLANK = " \t\r\n"


def html_tags(note: str) -> Iterator[Edit]:
    """Blocks become line breaks and cells spaces. Other tags, styles and comments vanish."""
    if "<" not in note or (markup := _markup_only(note)) is None:
        return
    parser = _VisibleText(note)
    parser.feed(markup)
    parser.close()
    position = 0
    for start, end, tags, blank in parser.pieces:
        if position < start:
            yield position, start, _between(tags, blank, note, position, start) if position else ""
        position = end
    if position < len(note):
        yield position, len(note), ""


def html_references(note: str) -> Iterator[Edit]:
    """`&nbsp;` and `&#181;`, which also outlive the stripping of tags."""
    if "&" in note:
        for match in _REFERENCE.finditer(note):
            if match[1].startswith("#") or match[1] in html5:
                # unescape drops the references to some control characters.
                yield *match.span(), unescape(f"&{match[1]}") or "\n"


def _markup_only(note: str) -> str | None:
    """The note with each `<` that opens no markup masked, or None if that is all of them.

    It keeps its length and is one line, so that the parser's columns are offsets.
    """
    closed = {name.lower() for name in _CLOSING.findall(note)}
    last_comment_end = note.rfind("-->")
    found = False

    def masked(match: re.Match[str]) -> str:
        nonlocal found
        name = (match["name"] or "").lower()
        is_tag = name in _KNOWN or name in closed or match["empty"]
        if match["cut"] is not None:
            if is_tag and found:  # A column's width has cut the last tag short.
                return "<b".ljust(len(match[0]) - 1) + ">"
        elif match["declaration"]:
            found = True
            return "<?".ljust(len(match[0]) - 1) + ">"
        elif is_tag or (match["comment"] and match.end() <= last_comment_end):
            found = True
            return match[0]
        return f"_{match[0][1:]}"

    markup = _OPENING.sub(masked, note)
    return markup.replace("\n", " ").replace("&", "_") if found else None


class _VisibleText(HTMLParser):
    """Collects each stretch of text, with the tags and the white space that come before it."""

    def __init__(self, note: str) -> None:
        super().__init__(convert_charrefs=False)
        self.pieces: list[tuple[int, int, list[str], str]] = []
        self._note = note
        self._tags: list[str] = []
        self._blank: list[str] = []
        self._unseen = set(_UNSEEN)
        self._inside: str | None = None

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in ("html", "head"):  # Elsewhere a title is a heading.
            self._unseen.add("title")
        if self._inside is None and tag in self._unseen:
            self._inside = tag
        self._tags.append(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag == self._inside:
            self._inside = None
        if tag != "br":
            self._tags.append(tag)

    def handle_data(self, data: str) -> None:
        if self._inside:
            return
        start = self.getpos()[1]
        text = self._note[start : start + len(data)]
        words = text.strip(_BLANK)
        indent = len(text) - len(text.lstrip(_BLANK))
        self._blank.append(text[:indent])
        if words:
            start += indent
            self.pieces.append((start, start + len(words), self._tags, "".join(self._blank)))
            self._tags, self._blank = [], [text[indent + len(words) :]]


def _between(tags: list[str], blank: str, note: str, start: int, end: int) -> str:
    """The white space that stands for the markup between two stretches of text."""
    if "tr" not in tags and not _CELLS.isdisjoint(tags):
        return " "
    if not _BLOCKS.isdisjoint(tags):
        return "\n\n" if tags.count("br") > 1 else "\n"
    is_exponent = "sup" in tags and note[start - 1].isdigit() and note[end].isdigit()
    # Word's own tags, such as <o:p>, have a colon.
    parts_words = any(tag not in _INLINE and ":" not in tag for tag in tags)
    return blank or (" " if is_exponent or parts_words else "")
