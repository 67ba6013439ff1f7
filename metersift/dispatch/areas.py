"""What the network's balance does to a customer's score."""

import numpy as np
import pandas as pd
from scipy.special import logit

from metersift.balance.sharing import recoverable_kwh
from metersift.modelling.model import TheftModel

# What the shares add to a customer's row, for scores.parquet and for the reason.
AREA_COLUMNS = ["area", "accountable_kwh"]
_FOR_THE_REASON = ["area_kwh", "evidence", "since"]
_SURE = 1e-9


def with_balance(rows: pd.DataFrame, shares: pd.DataFrame, model: TheftModel) -> pd.DataFrame:
    """`shares` has the index of the scored rows. The chance after the balance becomes their own."""
    scored = rows.loc[shares.index]
    kwh = recoverable_kwh(shares, scored["recoverable_kwh"].to_numpy())
    changed = {"recoverable_kwh": pd.Series(kwh, shares.index)}
    if model.calibration is None:
        changed["score"] = shares["chance"]
    else:
        # The score moves with the probability, so that both keep ranking alike.
        slope, _ = model.calibration
        before, after = (logit(np.clip(shares[n], _SURE, 1 - _SURE)) for n in ("prior", "chance"))
        changed["score"] = scored["score"] + (after - before) / slope
        changed["probability"] = shares["chance"]
    added = shares[AREA_COLUMNS + _FOR_THE_REASON].astype({"area": "str", "evidence": "str"})
    return rows.assign(**changed).join(added)
