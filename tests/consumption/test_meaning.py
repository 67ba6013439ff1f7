import pytest

from tests.helpers import kwh_by_month, readings_of

BILLS = "customer_id,period_start,period_end,kwh,delivery\n"
READS = "customer_id,period_end,register_end\n"


def january(*amounts_by_delivery):
    rows = [
        f"A,2025-01-01,2025-02-01,{kwh},{delivery}"
        for delivery, amounts in enumerate(amounts_by_delivery)
        for kwh in amounts
    ]
    return kwh_by_month(readings_of(BILLS + "\n".join(rows))).get("2025-01")


def register(*values):
    rows = [f"A,2025-{month:02d}-01,{value}" for month, value in enumerate(values, 1)]
    return kwh_by_month(readings_of(READS + "\n".join(rows)))


@pytest.mark.parametrize(
    ("deliveries", "expected"),
    [
        ([[9310], [310]], 310),
        ([[9310], [-9310, 310]], 310),
        ([[9310], [-9310], [310]], 310),
        ([[9310], [310], [-9310]], 310),
        ([[9310], [9310, -9310, 310]], 310),
        ([[310], [-310, 310]], 310),
        ([[310, -310, 310]], 310),
        ([[310], [-50]], 260),
        ([[310], [-310]], None),
        ([[9310], [310], [-310]], None),
        ([[310, 500]], None),
        ([[310, 0]], None),
        ([[310, 500], [400]], 400),
        ([[-40]], None),
        ([[0]], 0),
    ],
)
def test_corrections_in_the_same_or_a_later_delivery(deliveries, expected):
    assert january(*deliveries) == expected


def test_a_true_fall_to_zero_is_kept():
    assert register(500, 810, 810, 810) == {"2025-01": 310, "2025-02": 0, "2025-03": 0}


def test_an_unannounced_meter_swap_leaves_its_month_missing():
    assert register(48000, 48200, 30, 480) == {"2025-01": 200, "2025-03": 450}


def test_a_reset_near_the_top_of_the_register_is_not_a_rollover():
    assert register(94700, 95000, 0, 310) == {"2025-01": 300, "2025-03": 310}


def test_a_false_high_read_is_bridged():
    assert register(20000, 20310, 70000, 20900) == {"2025-01": 310, "2025-02": 280, "2025-03": 310}


def test_a_false_zero_just_below_a_rollover_is_bridged():
    assert register(99500, 99810, 0, 99987) == {"2025-01": 310, "2025-02": 84, "2025-03": 93}


def test_a_full_turn_billed_for_a_slipped_read_is_not_use():
    text = "customer_id,period_start,period_end,kwh,register_start,register_end\n"
    assert kwh_by_month(readings_of(text + "A,2025-01-01,2025-02-01,99998,19772,19770")) == {}


def test_a_lost_bill_is_a_gap_and_not_a_fall():
    text = """customer_id,period_end,kwh,register_start,register_end
        A,2025-01-01,300,700,1000
        A,2025-03-01,280,1310,1590"""
    assert kwh_by_month(readings_of(text)) == {"2025-02": 280}


def test_several_estimates_merge_with_a_negative_catch_up():
    text = """customer_id,period_start,period_end,kwh,is_estimated
        A,2025-01-01,2025-02-01,500,True
        A,2025-02-01,2025-03-01,500,True
        A,2025-03-01,2025-04-01,-100,False"""
    assert kwh_by_month(readings_of(text)) == {"2025-01": 310, "2025-02": 280, "2025-03": 310}


def test_straddling_bills_keep_their_energy():
    text = BILLS + "A,2025-01-01,2025-02-05,350,0\nA,2025-02-01,2025-03-01,240,0"
    assert kwh_by_month(readings_of(text)) == {"2025-01": 310, "2025-02": 280}


def test_a_later_bill_replaces_those_that_it_covers():
    text = BILLS + "A,2025-01-01,2025-02-01,1,0\nA,2025-02-01,2025-03-01,1,0\n"
    readings = readings_of(text + "A,2025-01-01,2025-03-01,590,1")
    assert kwh_by_month(readings) == {"2025-01": 310, "2025-02": 280}


def test_later_bills_replace_the_one_that_covered_them():
    text = BILLS + "A,2025-01-01,2025-03-05,9999,0\nA,2025-01-01,2025-02-01,310,1"
    assert kwh_by_month(readings_of(text)) == {"2025-01": 310}


def test_a_correction_without_a_meter_id_is_not_a_second_meter():
    text = """customer_id,meter_id,period_start,period_end,kwh,delivery
        A,m1,2025-01-01,2025-02-01,900,0
        A,,2025-01-01,2025-02-01,310,1"""
    assert kwh_by_month(readings_of(text)) == {"2025-01": 310}
