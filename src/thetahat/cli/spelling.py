"""What a cell's text can stand for, as far as that shows without the rest of its column."""

import re
import unicodedata

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")

# These patterns are read both by Python and by polars.
SIGN = r"(?:[<>]=?|[≤≥])"
NOT_DETECTED = r"(?i:<?\s*(?:n\.?d\.?|bdl|not detected|non-?detect)|<\s*(?:lo[dq]|m?dl|rl))"
TRUTH = r"(?i:true|false)"
SPREADSHEET_ERROR = r"#[A-Z][A-Z/0_]*[!?]"
DATE_OR_TIME = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?:[ T].*)?|(?:-?\d+ days?, )?\d+:\d\d.*|-?P[\dT].*"
COMMA_NUMBER = r"[-+]?\d[\d.]*,\d+(?:[eE][-+]?\d+)?"

# Wider than a number, so that a first value such as "<0.5" or "4.1 m" is not lost as a column's name.
NUMERIC = re.compile(r"[<>≤≥~$€£=]*\s*[-+\u2212]?(?:\d*[.,]\d.*|\d[^A-Za-z]*|\d+[eE][-+]?\d+\+?)")
_VALUE_WORD = re.compile(rf"{NOT_DETECTED}|{TRUTH}|{SPREADSHEET_ERROR}|-?[iI]nf")


def is_value(cell: str) -> bool:
    return cell in MISSING or bool(NUMERIC.fullmatch(cell) or _VALUE_WORD.fullmatch(cell))


def folded(name: str) -> str:
    """A name without what does not tell it from another: letter case, spaces and how accents are coded."""
    return unicodedata.normalize("NFC", " ".join(name.split())).casefold()
