"""Columns that name a customer rather than describe one: a national id, a meter or phone number."""

import pandas as pd

_FEWEST_CUSTOMERS = 30
# Under 1, since an owner's id or telephone stands on each of their accounts.
_VALUES_A_CUSTOMER = 0.7


def is_identifier(values: pd.Series, customer_ids: pd.Series) -> bool:
    """Whether the values, numbers or text, are nearly unique to a customer. Both run row by row.

    Blanks do not count, and nor does the commonest value, which may be a filler such as 0.
    """
    held = pd.DataFrame({"value": values.astype("str").array, "customer": customer_ids.array})
    held = held[held["value"].fillna("") != ""].drop_duplicates()
    customers_by_value = held["value"].value_counts().iloc[1:]
    customers = int(customers_by_value.sum())
    if customers < _FEWEST_CUSTOMERS:
        return False
    return len(customers_by_value) > _VALUES_A_CUSTOMER * customers
