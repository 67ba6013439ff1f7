"""Coordinates on a flat sheet, which is close enough for the area that one depot serves."""

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from metersift.common.arrays import Array

_KM_A_DEGREE = 111.195


def has_position(rows: pd.DataFrame) -> pd.Series:
    """Whether each row's coordinates can be believed. Billing systems write 0, 0 for none."""
    latitude, longitude = rows["latitude"].astype(float), rows["longitude"].astype(float)
    is_on_earth = latitude.between(-90, 90) & longitude.between(-180, 180)
    return is_on_earth & ((latitude != 0) | (longitude != 0))


def km_from(origin: tuple[float, float], latitude: ArrayLike, longitude: ArrayLike) -> Array:
    """A row for each point: how far east and how far north it lies of a (latitude, longitude)."""
    degrees_north = np.asarray(latitude, float) - origin[0]
    degrees_east = (np.asarray(longitude, float) - origin[1] + 180) % 360 - 180
    narrowing = math.cos(math.radians(origin[0]))
    return _KM_A_DEGREE * np.column_stack([degrees_east * narrowing, degrees_north])
