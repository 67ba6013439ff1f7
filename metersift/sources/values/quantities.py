"""Numbers that carry more than digits: a nameplate's units, and a meter's ratios."""

import re

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.sources.values.money import MONEY_SCALES
from metersift.sources.values.numbers import parse_numbers
from metersift.sources.words import KWH_A_UNIT

# For each quantity, its units in the stored one. That comes first, except for money.
SCALES = {
    "energy": KWH_A_UNIT,
    "money": MONEY_SCALES,
    "rating": {"kva": 1.0, "mva": 1e3, "va": 1e-3},
    "loss": {"w": 1.0, "watts": 1.0, "kw": 1e3, "kilowatts": 1e3, "mw": 1e6},
}
_SIDE = r"(\d+(?:[.,]\d{1,3})?) ?(k?[av]|k|)"
_FRACTION = re.compile(rf"(?i){_SIDE} ?(?:[/:]|-(?=[15] ?a?$)) ?{_SIDE}")


def split_units(texts: pd.Index, quantity: str) -> tuple[pd.Index, pd.Index]:
    """'250 kVA' as '250' and 'kva'. A text with no unit of this quantity stays whole."""
    parts = texts.str.extract(rf"(?is)^(.*?)(?:[\s\xa0]*({'|'.join(SCALES[quantity])}))?$")
    return pd.Index(parts[0]), pd.Index(parts[1].str.lower())


def parse_scaled(texts: pd.Index, decimal: str, quantity: str, usual_unit: str) -> Array:
    """The values in the stored unit. A cell's own unit stands before its column's."""
    digits, units = split_units(texts, quantity)
    factors = units.fillna(usual_unit).map(SCALES[quantity]).to_numpy(float)
    return np.round(parse_numbers(digits, decimal) * factors, 6)


def parse_ratios(texts: pd.Index, decimal: str) -> Array:
    """Plain numbers, and transformers' ratios such as '200/5 A' and '11kV:110V'."""

    def side(digits: str, unit: str) -> float:
        if unit.lower().startswith("k"):
            return float(digits.replace(",", ".")) * 1000
        # Volts and amperes have no thousandths, so '13.800' is in thousands.
        return float(re.sub(r"^([1-9]\d*)[.,](\d{3})$", r"\1\2", digits).replace(",", "."))

    values = np.array(parse_numbers(texts.str.lstrip("xX×"), decimal))
    for at in np.flatnonzero(np.isnan(values)):
        if (match := _FRACTION.fullmatch(texts[at])) and (secondary := side(*match.group(3, 4))):
            # In '11/0.11 kV' the unit is of both sides.
            values[at] = side(match[1], match[2] or match[4]) / secondary
    return values
