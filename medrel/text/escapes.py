"""The escapes that databases, spreadsheets and HL7 interfaces leave in a note."""

import re
from collections.abc import Iterator

Edit = tuple[int, int, str]
"""The characters from a start up to an end, and what a reader sees in their place."""

_HL7_SEPARATORS = {"E": "\\", "F": "|", "R": "~", "S": "^", "T": "&", "H": "", "N": ""}
_CODED = re.compile(
    r"(?:_x000D_|\\X0D\\)(?:_x000A_|\\X0A\\|\r?\n)"
    r"|\\X0D0A\\|\\\.(?:br|sp|ce) ?\d*\\"
    r"|(?P<blank>\\\.(?:in|ti|sk|fi|nf) ?[+-]?\d*\\)"
    r"|_x(?P<excel>00[01][0-9A-F]|00[8A][05D]|20[0-2][0-9A-F])_"
    r"|\\X(?P<hl7>[01][0-9A-F])\\",
    re.IGNORECASE,
)
_HL7_SEPARATOR = re.compile(r"\\([EFRSTHN])\\")

# People type a backslash for a slash, and name folders. What follows the first letter of these
# words is no word itself, so they never stand for an escape.
_WORD = (
    r"(?:nausea|naloxone|naltrexone|neck|negative|new|night(?:s|ly)?|normal|notes?|numbness|"
    r"nursing|(?<=yes\\)no|rash|records?|reports?|results?|right|tabs?|tablets?|tazobactam|temp|"
    r"tingling|tmp|trimethoprim|fevers?|vomiting)(?![a-z])"
)
_DRIVE = r"(?<![\w/\\])[A-Za-z]:\\"
_PATH = (
    rf"{_DRIVE}(?:[^nrt\s\\]|{_WORD}|[\w\\-]{{1,200}}+\.[a-z]{{2,4}}\b)\S*"
    r"|(?<!\S)\\\\[\w.-]++\\(?![nrt\\])\S+"
)
_BACKSLASHED = re.compile(
    rf"(?P<kept>{_PATH}|\\{_WORD}|(?<=(?<![\w\\])[dr])\\t\b|(?<=(?<![\w\\])n)\\v\b)"
    r"|\\{1,2}(?:r\\{1,2}n|r\n|(?P<letter>[nrtvf\"])|u(?P<code>[0-9a-fA-F]{4})|x(?P<byte>0[9a-d]))"
)
# S:, O:, A: and P: are more often a note's headings than drives.
_LIKELY_PATH = re.compile(rf"(?![SOAP]){_DRIVE}[a-z]{{2}}\S*")
_LETTERS = {"t": "\t", '"': '"'}


def coded_characters(note: str) -> Iterator[Edit]:
    """Excel's `_x000D_` and HL7's `\\.br\\`, which nobody types."""
    if "\\" not in note and "_x" not in note and "_X" not in note:
        return
    for match in _CODED.finditer(note):
        code = match["excel"] or match["hl7"]
        yield *match.span(), chr(int(code, 16)) if code else " " if match["blank"] else "\n"


def colour_codes(note: str) -> Iterator[Edit]:
    """A terminal's codes, in text that was copied from one."""
    if "\x1b" in note:
        yield from ((*match.span(), "") for match in re.finditer(r"\x1b\[[\d;]*m", note))


def hl7_separators(note: str) -> Iterator[Edit]:
    """HL7's `\\T\\` for `&` and the like, where they account for every backslash."""
    if "\\" in note and "\\" not in _HL7_SEPARATOR.sub("", note):
        for match in _HL7_SEPARATOR.finditer(note):
            yield *match.span(), _HL7_SEPARATORS[match[1]]


def escaped_rtf(note: str) -> Iterator[Edit]:
    """The backslashes that JSON or PostgreSQL doubled in a note of RTF, and its line breaks."""
    if "{\\\\rtf" in note:
        for match in re.finditer(r"\\([\\nrt])", note):
            yield *match.span(), {"\\": "\\", "t": "\t"}.get(match[1], "\n")


def backslashed(note: str) -> Iterator[Edit]:
    """`\\n`, `\\t` and the like, in a note that shows that its backslashes are escapes."""
    if "\\" not in note or not _is_escaped(_LIKELY_PATH.sub(" ", note)):
        return
    for match in _BACKSLASHED.finditer(note):
        if code := match["code"] or match["byte"]:
            yield *match.span(), character(int(code, 16))
        elif not match["kept"]:
            yield *match.span(), _LETTERS.get(match["letter"], "\n")


def character(code: int) -> str:
    """The character with a 16-bit code. Half of a surrogate pair is not text, so it is a space."""
    return " " if 0xD800 <= code <= 0xDFFF else chr(code)


def _is_escaped(note: str) -> bool:
    """Whether some backslash is unlikely to be a mistyped slash, as in `pain\\tenderness`."""
    one_line = "\n" not in note.strip()
    for match in _BACKSLASHED.finditer(note):
        start, end = match.span()
        if match["kept"] or match["letter"] in ("v", "f", '"'):
            continue
        joins_words = note[start - 1 : start].isalpha() and note[end : end + 1].islower()
        if not joins_words or not match["letter"] or (one_line and match["letter"] == "n"):
            return True
    return False
