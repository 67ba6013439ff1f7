import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from metersift.reports.drawing import Axis, Line, MapFrame, line_chart, spread_out


def test_stops_in_one_building_get_markers_that_can_all_be_read():
    in_a_corner = np.array([26.0] * 12 + [200])
    x, y = spread_out(in_a_corner, in_a_corner, 25, MapFrame.around([0], [0]))
    assert min(*x, *y) >= 12
    assert pdist(np.column_stack([x, y])).min() > 22
    assert (x[-1], y[-1]) == pytest.approx((200, 200), abs=0.2)


def test_a_map_has_north_up_and_a_true_scale():
    frame = MapFrame.around([60, 60.09], [10, 10.18])
    x, y = frame.place([60, 60.09], [10, 10.18])
    assert x[1] - x[0] == pytest.approx(y[0] - y[1], rel=0.01)
    assert frame.scale_length == pytest.approx((y[0] - y[1]) / 10 * 2, rel=0.01)


def test_a_chart_takes_in_zero_and_leaves_a_gap_for_a_missing_value():
    chart = line_chart("abcde", str, [Line("use", [-50, 150, np.nan, 50, 100])], "{:g}".format)
    assert [label for _, label in chart.y_ticks] == ["-100", "0", "100", "200"]
    assert chart.paths[0][1] == "M0 833h0L1 167M3 500h0L4 333"


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.floats(-1e9, 1e9), max_size=30))
def test_every_value_is_drawn_inside_the_plot_among_a_few_levels(values):
    axis = Axis.around(values)
    heights = [int(y) for y in re.findall(r" (-?\d+)", axis.path(values))]
    assert len(heights) == len(values)
    assert all(0 <= y <= 1000 for y in heights)
    assert 2 <= len(axis.ticks(str)) <= 8
