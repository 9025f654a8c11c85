"""Parses numbers as people type them. An ambiguous one is refused, never guessed."""

import re
import unicodedata
from decimal import Decimal

_LONGEST = 400
_SIGNS = str.maketrans(
    {"\u2212": "-", "\u2013": "-", "\uff0d": "-", "\uff0c": ",", "\uff0e": ".", "\u066b": "."}
    | {"'": " ", "\u2019": " ", "\u066c": " "}
)
_NUMBER = re.compile(r"([+-]?) ?([0-9 .,]*[0-9][.,]?)")
_AMBIGUOUS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}([ .,])[0-9]{3}(\1[0-9]{3})*")
_LAKHS = re.compile(r"[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}")


class Unreadable(ValueError):
    """Typed text could not be parsed. The message is for the person who typed it."""


def plain_digits(typed: str) -> str:
    """Convert the digits of any script to ASCII, and collapse each run of spaces."""
    return " ".join("".join(str(unicodedata.decimal(each, each)) for each in typed).split())


def read_number(typed: str, *, replacing: str = "", is_whole: bool = False) -> Decimal:
    """Parse a typed number. Raises `Unreadable`.

    `replacing` is the value that was shown. If it had three decimals, `1.250` is read as a decimal
    too. With `is_whole`, `6,000` is six thousand.
    """
    found = _NUMBER.fullmatch(plain_digits(typed.translate(_SIGNS)))
    if not found or len(typed) > _LONGEST:
        raise Unreadable("Type a number alone, such as 1200.50")
    sign, digits = found.groups()
    if is_whole and _AMBIGUOUS.fullmatch(digits):
        digits = digits.replace(",", "")
    matches_shown = "." in digits and re.fullmatch(r"-?\d+\.\d{3}", replacing)
    if _AMBIGUOUS.fullmatch(digits) and not matches_shown:
        large, small = re.sub("[.,]", "", digits), digits.replace(",", ".")
        shorter = small.rstrip("0").rstrip(".") if small.endswith("0") else f"{small}0"
        raise Unreadable(f"This can be read in two ways. Type {large} or {shorter}")
    whole, fraction = _split(digits)
    if re.search("[ .,]", whole) and not (_THOUSANDS.fullmatch(whole) or _LAKHS.fullmatch(whole)):
        raise Unreadable("The separators are out of place. Type it as in 1200.50")
    number = Decimal(f"{sign}{re.sub('[ .,]', '', whole) or 0}.{fraction}")
    return number or number.copy_abs()


def _split(digits: str) -> tuple[str, str]:
    """Split digits into the whole part and the fraction.

    The last "." or "," is the decimal mark, unless the same mark also comes earlier.
    """
    found = re.fullmatch(r"(.*)([.,])([0-9]*)", digits)
    return (found[1], found[3]) if found and found[2] not in found[1] else (digits, "")
