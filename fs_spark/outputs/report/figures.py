"""How each figure is written. The table and the cards both come here, so that they cannot disagree."""

from typing import Any

import pandas as pd

from fs_spark.stats.association import show_vif


def number(value: Any, form: str = ".3f") -> str:
    return "" if pd.isna(value) else format(value, form)


def share(value: Any) -> str:
    """A rare event's rate keeps two digits."""
    return f"{100 * value:.2g}%" if not pd.isna(value) and 1e-6 <= value < 0.01 else number(value, ".1%")


def vif(value: Any) -> str:
    return "" if pd.isna(value) else show_vif(value)


def p_value(value: float) -> str:
    return f"{value:.4f}" if value >= 1e-4 else "< 0.0001"


def amount(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 or value == round(value) else f"{value:.4g}"


FILTERS = {each.__name__: each for each in (number, share, vif, p_value, amount)}
