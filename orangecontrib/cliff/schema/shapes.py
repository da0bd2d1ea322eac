"""What a text looks like: a number, a date or a word.

The patterns mean the same to Python, which judges samples, and to Arrow, which judges whole files.
"""

import re
from enum import Enum

from orangecontrib.cliff.schema import dates

_EXPONENT = r"([eE][+-]?\d+)?"
NUMBER = rf"[+-]?((\d+\.?\d*|\.\d+){_EXPONENT}|(?i:inf(inity)?))"

_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_CURRENCIES = "$¢£¥₠-₿"
_SIGNS = rf"[-+−({_CURRENCIES}{_SPACES}]*"
_GROUPED = rf"\d{{1,3}}([,.'’{_SPACES}]\d{{2,3}})*[,.'’{_SPACES}]\d{{3}}"  # noqa: RUF001
_WORD = r"[A-Za-zÀ-ӿ]{3,}\.?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATES = (
    r"\d{1,2}[./-] ?\d{1,2}[./-] ?(\d{4}|\d\d)|\d{4}[./-]\d{1,2}[./-]\d{1,2}",
    # Between a day and a year, any word is taken for a month, so that all languages count.
    rf"\d{{1,2}}(st|nd|rd|th|\.)?[ /-](de |of )?{_WORD},?[ /-](de )?(\d{{4}}|\d\d)",
    rf"{_WORD} \d{{1,2}}(st|nd|rd|th)?,? \d{{4}}",
    rf"{_MONTH}[ -](\d{{4}}|\d\d)",
)


class Shape(Enum):
    """What a cell looks like. It has the first shape whose pattern it matches."""

    # "1.234" and "1,234" may each have a decimal mark, or a mark between the thousands.
    DOT_OR_GROUP = r"[+-]?[1-9]\d{0,2}\.\d{3}"
    DOT = rf"[+-]?(\d+\.\d*|\.\d+){_EXPONENT}"
    # A leading zero or a sixteenth digit would be lost in a number.
    CODE = r"0\d+|\d{16,}"
    WHOLE = NUMBER
    COMMA_OR_GROUP = r"[+-]?[1-9]\d{0,2},\d{3}"
    COMMA = rf"[+-]?\d*,\d+{_EXPONENT}"
    # These mean a missing value among numbers or dates, but are ordinary words among words.
    GAP = r"(?i:n/?a|nan|nat|null|none|-+|#[a-z/0]+[!?]?)"
    DATE = dates.DATE
    # A date that is not read, such as "31/01/24" or "3. März 2024".
    OTHER_DATE = rf"({_WORD},? )?({'|'.join(_DATES)})([T ,]+(at )?\d{{1,2}}:\d\d.*)?"
    # "$5", "1 200,50" or "(7 %)", but no range, such as the category "10-19".
    FORMATTED = rf"{_SIGNS}({_GROUPED}|\d+)([.,]\d+)?[-%){_CURRENCIES}{_SPACES}]*"
    WITH_UNIT = rf"{_SIGNS}\d[\d.,:/{_SPACES}]*\D{{0,3}}"
    WORD = r"(?s:.*)"


DOTS = {Shape.DOT, Shape.DOT_OR_GROUP}
COMMAS = {Shape.COMMA, Shape.COMMA_OR_GROUP}
NUMBERS = {Shape.WHOLE, *DOTS, *COMMAS}
DATES = {Shape.DATE, Shape.OTHER_DATE}


def shape_of(text: str) -> Shape:
    """Return the shape of a text, judged by its start."""
    return next(shape for shape in Shape if re.fullmatch(shape.value, text[:60].strip()))
