import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metersift.common.months import DAYS_A_MONTH, Month
from metersift.features import columns
from metersift.features.series import aligned
from metersift.language import Language
from metersift.reasons.chart import Chart
from metersift.reasons.of_use import use_causes
from metersift.reasons.strongest import reasons_for

WINDOW, CUTOFF = 18, Month.parse("2025-09")
MONTH_NAMES = [Language().month(CUTOFF - WINDOW + at) for at in range(WINDOW)]
NOTHING = "No single fact stands out."


@dataclass
class Rule:
    decision_function: object


def low_use(rows):
    return -columns.log_use(aligned(rows).use).mean(axis=0) * 20


def chart_inputs(use, peers, period_days=30.0):
    """`use` and `peers` are kWh a month, customers by months."""
    values = {"cutoff_month": float(CUTOFF), "history_period_days": period_days}
    for prefix, kwh in ((columns.USE, use), (columns.PEER_USE, peers)):
        per_day = np.array(kwh, float).T / DAYS_A_MONTH
        values |= dict(zip(columns.lags(prefix, WINDOW), per_day, strict=True))
    return pd.DataFrame(values)


@pytest.fixture
def reason(training):
    """Of a typical customer but for the changes, under a model that scores by `decide`."""

    def of(decide, use=(300,) * WINDOW, peers=(300,) * WINDOW, language="en", **changes):
        typical = training.model.typical | {name: 0.0 for name in changes if name not in known}
        model = replace(training.model, ranker=Rule(decide), calibration=(1, 0), typical=typical)
        row = typical | chart_inputs([use], [peers]).iloc[0].to_dict() | changes
        return reasons_for(model, pd.DataFrame([row]), language)[0]

    known = training.model.typical
    return of


def column(name, weight=1.0):
    return lambda rows: weight * rows[name].to_numpy(float)


def check_against_chart(sentence, use, peers):
    """Reads the sentence as a dispatcher would, with only the chart to go by."""
    is_read = ~np.isnan(use)
    read, sentence = use[is_read], re.sub(r"(?<=\d),(?=\d)", "", sentence)
    month = re.search(r"from (\w+ 20\d\d)", sentence)
    numbers = [int(each) for each in re.findall(r"\d+", re.sub(r"from \w+ 20\d\d", "", sentence))]
    if month:
        is_after = np.arange(WINDOW) >= MONTH_NAMES.index(month[1])
        before, after = use[is_read & ~is_after], use[is_read & is_after]
        peers_change = peers[is_read & is_after].mean() / peers[is_read & ~is_after].mean() - 1
        said = re.search(r"customers (rose|fell) (\d+)", sentence)
        said_change = int(said[2]) * (1 if said[1] == "rose" else -1) if said else 0
        assert said_change == pytest.approx(100 * peers_change, abs=0.51)
    if sentence.startswith("Use fell"):
        assert numbers[0] == pytest.approx(100 * (1 - after.mean() / before.mean()), abs=1)
        assert after[0] < before[-1]
        assert after[-1] < np.median(before)
        if "stayed down" in sentence:
            assert len(after) >= 3
            assert after.max() < 0.8 * before.mean()
        if "too recently" in sentence:
            assert len(after) <= 2
    elif sentence.startswith("Use rose"):
        assert numbers[:2] == pytest.approx([before.mean(), after.mean()], abs=0.51)
        assert after[0] > before[-1]
        assert after[-1] > np.median(before)
        held = np.minimum(use[:-1], use[1:])
        for at in np.flatnonzero(held >= 50):
            assert not (use[at:] < 0.35 * held[at]).any(), "The rise hides a collapse."
    elif sentence.startswith("Use collapsed"):
        high, low, _, now = numbers
        at = MONTH_NAMES.index(re.search(r"by (\w+ 20\d\d)", sentence)[1])
        assert (low, now) == (use[at], read[-1])
        assert high in use[:at]
    elif sentence.startswith("No use"):
        assert numbers == [(read == 0).sum(), len(read)]
    elif sentence.startswith("Use was under"):
        limit, low, months, others = numbers
        assert (low, months) == ((read < limit).sum(), len(read))
        assert others == pytest.approx(read[read >= limit].mean(), abs=0.51)
    elif sentence.startswith("Use swings"):
        assert numbers == [read.min(), read.max()]
    else:
        own, months, theirs = numbers if len(numbers) == 3 else (numbers[0], 1, numbers[1])
        assert own == pytest.approx(read[-months:].mean(), abs=0.51)
        assert theirs == pytest.approx(peers[is_read][-months:].mean(), abs=0.51)


def sentences_checked(use, peers):
    history = {f"history_{name}": 1.0 for name in HISTORY}
    said = set()
    for cause in use_causes(Chart(chart_inputs(use, peers).assign(**history)), Language()):
        for row in np.flatnonzero(cause.applies):
            check_against_chart(cause.sentence(row), np.round(use[row]), np.round(peers[row]))
            said.add(re.sub(r"[A-Z]\w+ 20\d\d|\d[\d,]*|;.*", "", cause.sentence(row)))
    return said


HISTORY = ["level", "level_spread", "highest", "lowest", "last_year_shift"]
HISTORY += ["largest_fall", "largest_rise", "mean_change", "zero_share"]
STRETCHES = st.lists(
    st.tuples(st.just(np.nan) | st.just(0) | st.integers(0, 3000), st.integers(1, 9)), min_size=1
)


def series_of(stretches):
    return np.resize([kwh for kwh, months in stretches for _ in range(months)], WINDOW)


@given(st.lists(STRETCHES, min_size=10, max_size=20), st.integers(0, 2**31))
def test_every_sentence_agrees_with_any_chart(customers, seed):
    rng = np.random.default_rng(seed)
    use = np.array([series_of(each) for each in customers], float)
    use[:, 7:10] = np.nan_to_num(use[:, 7:10], nan=200)
    use *= rng.lognormal(0, rng.choice([0, 0.05, 0.3], (len(use), 1)), use.shape)
    sentences_checked(use, rng.uniform(250, 350, use.shape))


def test_every_kind_of_sentence_agrees_with_simulated_charts(training):
    use, peers = (
        columns.series(training.earlier.inputs, prefix) * DAYS_A_MONTH
        for prefix in (columns.USE, columns.PEER_USE)
    )
    is_long = (~np.isnan(use)).sum(axis=1) >= 3
    assert len(sentences_checked(use[is_long], peers[is_long])) == 9


def test_a_fall_is_given_with_its_numbers_in_each_language(reason):
    chart = {"use": [300] * 12 + [87] * 6, "peers": [100] * 12 + [104] * 6}
    assert [reason(low_use, **chart, language=code) for code in ("en", "es", "pt")] == [
        "Use fell 71 % from March 2025 and stayed down; similar customers rose 4 %.",
        "El consumo bajó un 71 % desde marzo de 2025 y no se recuperó; "
        "en clientes similares subió un 4 %.",
        "O consumo caiu 71 % desde março de 2025 e não se recuperou; "
        "em clientes semelhantes subiu 4 %.",
    ]


@pytest.mark.parametrize(
    ("use", "period_days", "words"),
    [
        ([300] * 17 + [40], 30, "from August 2025, too recently to say"),
        ([300] * 14 + [40] * 4, 122, "from May 2025, too recently to say"),
        ([300] * 4 + [40] * 6 + [300] * 4 + [40] * 4, 30, "% on average from"),
        ([300] * 8 + [40] * 6 + [300] * 4, 30, "under 150 kWh in 6 of 18 months, and averaged 300"),
    ],
    ids=["one bill", "one long bill", "back for a while", "back for good"],
)
def test_stayed_down_is_not_said_of_use_that_did_not(reason, use, period_days, words):
    assert words in reason(low_use, use, history_period_days=period_days)


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        (
            [700] * 3 + [35] * 9 + [689] * 6,
            "Use collapsed from 700 to 35 kWh a month by June 2024, and is now 689.",
        ),
        (
            [260] * 8 + [700] * 5 + [35] + [700] * 4,
            "Use collapsed from 700 to 35 kWh a month by April 2025, and is now 700.",
        ),
        (
            [260] * 12 + [689] * 6,
            "Use rose from 260 to 689 kWh a month from March 2025; "
            "similar customers did not change.",
        ),
    ],
    ids=["before it", "after it", "none"],
)
def test_a_rise_never_hides_a_collapse(reason, use, expected):
    assert reason(lambda rows: aligned(rows).use.std(axis=0) + low_use(rows), use).startswith(
        expected
    )


def test_a_fall_that_similar_customers_share_is_no_reason(reason):
    both = [300] * 12 + [120] * 6
    assert reason(low_use, both, peers=both).startswith(NOTHING)


def test_the_level_given_is_todays(reason):
    assert reason(lambda rows: np.zeros(len(rows)), [900] * 14 + [236] * 4) == (
        f"{NOTHING} Used 236 kWh a month in the last 3 months read; similar customers used 300."
    )


def test_reasons_follow_the_model_and_not_the_data(reason):
    facts = {"use": [300] * 12 + [87] * 6, "events_meter_swaps": 2.0}
    assert reason(column("events_meter_swaps"), **facts) == "Meter changes on record: 2."
    assert "Meter" not in reason(low_use, **facts)


def test_a_fact_must_be_unusual_and_must_move_the_odds(reason):
    name = "events_estimates_last_year"
    assert reason(column(name), **{name: 5.0}) == "Estimated bills in the last 12 months: 5."
    assert reason(column(name), **{name: 2.0}).startswith(NOTHING)
    assert reason(column(name, weight=0.02), **{name: 5.0}).startswith(NOTHING)


@pytest.mark.parametrize(
    ("count", "expected"),
    [
        (1.0, "'broken seal' was reported in June 2025."),
        (2.0, "'broken seal' was reported 2 times in the last 12 months, last in June 2025."),
    ],
)
def test_an_event_is_given_with_its_month(reason, count, expected):
    event = {"signal_broken_seal": count, "signal_broken_seal_recency": 1 / 3}
    assert reason(column("signal_broken_seal_recency"), **event) == expected


def test_an_analysts_own_measure_is_given_beside_its_usual_value(reason):
    assert reason(column("own_night_share", weight=100), own_night_share=0.034) == (
        "The measure 'night share' is 0.034; 0.000 is usual."
    )


def test_a_shared_attribute_is_given_only_where_it_matters_most(reason, training):
    def by_tariff(weight):
        return lambda rows: weight * (rows["attribute_tariff"] == "commercial") + low_use(rows)

    facts = {"use": [300] * 12 + [200] * 6, "attribute_tariff": "commercial"}
    visits = training.examples
    is_commercial = (visits.inputs["attribute_tariff"] == "commercial").to_numpy()
    lift = visits.is_fraud[is_commercial].mean() / visits.is_fraud.mean()
    assert reason(lambda rows: by_tariff(5)(rows).to_numpy(), **facts).startswith(
        f"Past visits to customers with tariff 'commercial' found fraud {lift:.1f} times"
    )
    assert "tariff" not in reason(lambda rows: by_tariff(2)(rows).to_numpy(), **facts)


def test_an_old_model_that_learned_an_identifier_does_not_cite_it(training):
    old = replace(
        training.model,
        ranker=Rule(column("attribute_dni")),
        typical=training.model.typical | {"attribute_dni": "10000000"},
        usual_range={},
        fraud_lifts={},
    )
    rows = training.held_out.inputs.assign(attribute_dni="33670376")
    assert all(each.startswith(NOTHING) for each in reasons_for(old, rows, "en"))
