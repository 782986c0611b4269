"""Numbers as they are typed: 1,234.5 and 1.234,5, TRUE, $19.50."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_IN_ACCOUNTS = re.compile(r"\((.+)\)|(.+)-")  # negative amounts
_CURRENCY = re.compile(r"^([+-]?)([$€£¥₹]) ?| ?([$€£¥₹])$")


def _grammar(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+"
    return re.compile(rf"[+-]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?")


_WITH_POINT, _WITH_COMMA = _grammar(".", ","), _grammar(",", ".")


class Numeral(NamedTuple):
    """A cell's value under each decimal mark; NaN where it has none."""

    with_point: float
    with_comma: float
    currency: str = ""

    def value(self, marks: set[str]) -> float:
        """The only reading, or the one under the only mark that the table uses."""
        if not self.ambiguous:
            return self.with_comma if math.isnan(self.with_point) else self.with_point
        if len(marks) != 1:
            return math.nan
        return self.with_point if "." in marks else self.with_comma

    @property
    def ambiguous(self) -> bool:
        return abs(self.with_point - self.with_comma) > 0


def read_numeral(cell: str) -> Numeral:
    """
    >>> read_numeral("1,234")
    Numeral(with_point=1234.0, with_comma=1.234, currency='')
    """
    if not cell.isascii():
        # Only spaces and full-width forms are folded: NFKC would also turn 10² into 102.
        cell = re.sub(r"[\s\uff01-\uff5e]", lambda m: unicodedata.normalize("NFKC", m[0]), cell)
    cell = cell.strip().lower().replace("−", "-")
    if cell in _WORDS:
        return Numeral(_WORDS[cell], _WORDS[cell])
    if found := _IN_ACCOUNTS.fullmatch(cell):
        cell = f"-{found[1] or found[2]}"
    currency = ""
    if found := _CURRENCY.search(cell):
        currency, cell = found[2] or found[3], cell.replace(found[0], found[1] or "", 1)
    point = comma = math.nan
    if _WITH_POINT.fullmatch(cell):
        point = float(re.sub("[, '’]", "", cell))
    if _WITH_COMMA.fullmatch(cell):
        comma = float(re.sub("[. '’]", "", cell).replace(",", "."))
    return Numeral(point, comma, currency)


def decimal_marks(numerals: Iterable[Numeral]) -> set[str]:
    """The marks that some cell can only be read with."""
    return {
        "," if math.isnan(numeral.with_point) else "."
        for numeral in numerals
        if math.isnan(numeral.with_point) != math.isnan(numeral.with_comma)
    }
