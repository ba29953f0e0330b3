"""Grouping a prescription's words into phrases: amounts, timings and what qualifies them."""

import re
from functools import cache
from typing import NamedTuple

from medrel.normalization.doses.words import NUMBER, Word, split_words

_RANGE = "# (?:(?:-|to|or) # )?"
_MASS = "(?:mg|mcg|g|units|meq|mmol) "
_VOLUME = "(?:ml|l|tsp|tbsp|oz) "
_COUNTED = "(?:tablet|capsule|puff|spray|drop|sachet|scoop|vial|suppository|lozenge|gummy|film) "
_TIME = "(?:min|hour|days?|week|month|year) "
_EVERY = "(?:daily|nightly|weekly|monthly|yearly) "
_PER = "(?:/|per) "
_MEAL = "(?:breakfast|lunch|dinner|(?:morning|noon|evening) meal) "
_TIME_OF_DAY = "(?:morning|noon|afternoon|evening|night|bedtime|am|pm) "
_WEEKDAY = "(?:mon|tue|wed|thu|fri|sat|sun) "
_ROUTE = (
    "(?:oral|enteral|intravenous|intramuscular|subcutaneous|sublingual|topical|transdermal"
    "|respiratory|nasal|ophthalmic|otic|rectal|vaginal) "
)

# Patterns over words, each followed by a space. The first that matches counts.
_PATTERNS = {
    "plain": r"(?:[?.,()-]|_(?! #)|and|to|take|drug) ",  # only for speed
    # Amounts. An opaque one has no daily total: it goes by weight or body surface.
    "old_amount": f"from # (?:{_MASS})?to (?=#)|# (?:{_MASS})?-> (?=#)",
    "lab": f"{_RANGE}{_MASS}{_PER}(?:dl|l) ",
    "opaque": (
        f"{_RANGE}(?:{_MASS}|{_VOLUME}){_PER}(?:kg )+(?:# (?=[/(,.]|every|intra))?"
        f"(?:{_PER}(?:min|hour|dose) )?|{_RANGE}{_MASS}{_PER}g "
    ),
    "percent": f"{_RANGE}% ",
    "rate": f"{_RANGE}(?:{_MASS}|{_VOLUME})(?:{_PER}|a )(?:min|hour) ",
    "concentration": f"# {_MASS}(?:{_PER}(?:# )?|in # (?=ml [^.]*# {_VOLUME}))(?:ml|tsp) ",
    "strength": f"# {_MASS}{_PER}(?:{_COUNTED}|respiratory |dose )",
    "duration": (
        f"(?:for|x|times) (?:a total of |(?:the |at )?\\? (?=#))?(?:{_RANGE}|a )(?:more |- )?"
        f"(?:{_TIME}|night )"
        f"(?!(?:a|per|/|each|every|on|of) (?:{_TIME}|[,.]|and|then|#))"
        f"|(?:for|x) # / # "
    ),
    "ratio": f"# (?:{_MASS})?(?:/ # (?:{_MASS})?)+(?!{_TIME})",
    "dilution": f"(?:in|with) {_RANGE}{_VOLUME}(?:of )?(?:food |liquid |\\? )?",
    "mass": f"# {_MASS}(?:-|to|or) # {_MASS}|{_RANGE}(?:- |a |_ (?=units))?{_MASS}",
    "volume": f"# {_VOLUME}(?:-|to|or) # {_VOLUME}|{_RANGE}{_VOLUME}",
    # Timings.
    "varies": (
        "or as directed |of (?:the|each|every|a) (?:week|month) (?!of)|may repeat |during the day "
        f"|(?:(?:in|at) (?:the )?)?{_TIME_OF_DAY}(?:of |before (?:the |_ )?surgery )"
        f"|the (?:day|evening|night) before |other (?:week|month) |{_TIME_OF_DAY}dose "
    ),
    "aside": (
        f"(?:{_RANGE}(?:a )?|a )(?:min|hour) (?:before|after) "
        f"(?=(?:a |the |each )?(?:{_MEAL}|meal|food|bedtime))"
        f"|# (?:- )?hour (?={_COUNTED}|_ )|(?:before|after|with) (?:a )?(?:food|meal) "
        "|units - # |first thing |(?:as|in) a single dose |(?:as|if) tolerated "
        f"|(?:# )?{_TIME}ago |not (?:prn|as needed) |_ # (?:min|hour) "
    ),
    "check": "daily check ",
    "times": (
        f"(?:(?:{_RANGE}|(?:once|twice) (?:-|to|or) # )(?:times|x) "
        f"|(?:once (?:-|to|or) )?(?:once|twice|thrice) )(?:- )?"
        f"(?:{_EVERY}|(?:(?:a|per|/|each|every|in a) (?:- )?)?(?:day|night|week|month|year) )"
        "|(?:(?:daily|bid|tid) (?:-|to|or|/) )?(?:bid|tid|qid) "
        "|x # (?:daily|(?:a|per|/) day) (?!dose)"
    ),
    "interval": (
        f"(?:once )?(?:every # / # |every # (?:weekly|monthly) "
        f"|every (?:{_RANGE}|other |third )?(?:{_TIME}|hourly )"
        f"|every # hour (?:-|to) # hour |(?:on )?other days |every (?:other|third) {_TIME_OF_DAY}"
        f"|every {_RANGE}(?=[,.)]|prn|as|for|x|$))|{_RANGE}(?:- )?hourly |# - (?:weekly|monthly) "
        "|(?:every )?(?:weekly|monthly|yearly) |hourly "
        f"|(?:a|per|/|each) (?:week|month|year) "
    ),
    "daily": "(?:every )?daily |(?:a|per|/|each) day ",
    "divided": "(?:in )?(?:# )?(?:\\? )?divided (?:in |_ )?(?:# (?=dose))?(?:dose )?",
    "meals": "(?:before|after|with|at|w /) (?:(?:each|every) meal|(?:_ )?meals) ",
    "time": (
        f"(?:once )?(?:(?:(?:before|after|with|at) (?:the |_ )?|every |each )?{_MEAL}(?:times )?"
        f"|(?:(?:in|at|every|each|before|a|per) (?:the )?){_TIME_OF_DAY}(?:times )?"
        "|on morning |(?:every )?nightly )"
        "|(?:at )?# (?:am|pm) "
    ),
    "clock": "at # (?:(?:,|and|/|, and) # )*(?:hour )?(?=[,.)]|$|for|with)",
    "bare_time": _TIME_OF_DAY,
    "weekdays": (
        f"(?:on )?(?:every |each )?{_WEEKDAY}(?:(?:[,/-] )?(?:and )?(?:every )?{_WEEKDAY})*"
    ),
    "prn": "prn |(?:as|if|as and if) (?:- )?needed ",
    "doses": "(?:for |x |times )?(?:a total of )?# (?:- )?dose ",
    "single": "once |stat |(?:x|times) # (?![a-z])|# times (?![a-z])",
    # The rest.
    "length": f"{_RANGE}(?:- )?{_TIME}|(?:in|after) a (?:week|month|year) ",
    "count": f"x # (?={_COUNTED})|{_RANGE}(?:x (?=#))?",
    "both_sides": "(?:in |_ |to )?(?:each|both|per|every|/) nostril ",
    "route": (
        f"(?:by |per )?(?:{_ROUTE}|under the (?:skin|tongue) )|sub (?:- )?every (?!#)"
        "|(?:by |per )?g (?:- )?enteral "
    ),
    "form": f"{_COUNTED}|(?:patch|cream|inhaler|liquid) ",
    "up_to": "up to |upto ",
    "limit": "limit |not more than ",
    "stray": f"{_TIME}|{_MASS}|{_VOLUME}|(?:every|other|third|times|x|twice|thrice|kg|%) ",
    "word": r"\S+ ",
}

AMOUNTS = {
    *("opaque", "percent", "rate", "concentration", "strength", "ratio", "mass", "volume", "count")
}
TIMINGS = {"times", "interval", "daily", "meals", "time", "bare_time", "weekdays"}


class Phrase(NamedTuple):
    """Some words with one meaning."""

    kind: str
    """A key of the patterns, or for any other single word, that word."""
    words: list[Word]
    text: str
    """Its words, each followed by a space, with `#` for a number."""

    @property
    def numbers(self) -> list[float]:
        return [word.value for word in self.words if word.name == NUMBER]

    @property
    def start(self) -> int:
        return self.words[0].start

    @property
    def end(self) -> int:
        return self.words[-1].end


def split_phrases(text: str) -> list[Phrase]:
    words = split_words(text)
    phrases, place = [], 0
    for match in _phrase().finditer("".join([word.name + " " for word in words])):
        kind, matched = match.lastgroup or "", match[0]
        size = matched.count(" ")
        kind = matched[:-1] if kind in ("word", "plain") else kind
        phrases.append(Phrase(kind, words[place : place + size], matched))
        place += size
    return phrases


@cache
def _phrase() -> re.Pattern[str]:
    """The pattern of every phrase.

    Compiled on first use, since it takes longer than the rest of the import.
    """
    return re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _PATTERNS.items()))
