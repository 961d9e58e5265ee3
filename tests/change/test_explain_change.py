"""`explain_change` against pandas, and on tables that it must reject."""

import numpy as np
import pandas as pd
import pytest
from Orange.data import Table
from scipy import stats

from orangecontrib.infogain import DataError, explain_change, open_source
from orangecontrib.infogain.cli.commands import main
from tests.change.helpers import convert_frame, make_orders, make_reversal, split_months
from tests.support import DATASETS_DIRECTORY, load_table, set_weights

HOTEL_PATH = DATASETS_DIRECTORY.parent / "analyst-tables" / "hotel.csv.gz"
ORDERS = make_orders().drop(columns="Profit")


def compare_frames(frames, target="Churn", **options):
    return explain_change(*(convert_frame(frame, target) for frame in frames), **options)


def assert_matches_pandas(change, segment, outcomes, masks):
    shares = [mask.mean() for mask in masks]
    means = [outcome[mask].mean() for outcome, mask in zip(outcomes, masks, strict=True)]
    totals = [outcome.mean() for outcome in outcomes]
    assert [change.before, change.after] == pytest.approx(totals)
    assert [segment.rows_before, segment.rows_after] == [mask.sum() for mask in masks]
    assert [segment.share_before, segment.share_after] == pytest.approx(shares)
    assert [segment.rate_before, segment.rate_after] == pytest.approx(means)
    mix_effect = (shares[1] - shares[0]) * (np.mean(means) - np.mean(totals))
    assert segment.mix_effect == pytest.approx(mix_effect)
    assert segment.rate_effect == pytest.approx(np.mean(shares) * (means[1] - means[0]))
    contributions = [item.mix_effect + item.rate_effect for item in change.segments]
    assert sum(contributions) == pytest.approx(totals[1] - totals[0], abs=1e-12)
    assert change.difference == pytest.approx(totals[1] - totals[0], abs=1e-12)


@pytest.mark.parametrize(("target", "other"), [("Churn", "Profit"), ("Profit", "Churn")])
def test_statistics_equal_a_pivot_table(target, other):
    frames = split_months(make_orders().drop(columns=other))
    change = compare_frames(frames, target)
    assert change.segments[0].rule == "Region is West"
    outcomes = [frame[target] if target == "Profit" else frame[target] == "Yes" for frame in frames]
    masks = [frame["Region"] == "West" for frame in frames]
    assert_matches_pandas(change, change.segments[0], outcomes, masks)


def test_chance_agrees_with_the_test_of_two_proportions():
    frames = [frame[:400] for frame in split_months(ORDERS)]
    counts = [frame["Churn"].value_counts().sort_index() for frame in frames]
    expected = stats.chi2_contingency(counts, correction=False).pvalue
    assert compare_frames(frames).p_value == pytest.approx(expected, rel=0.01)


def test_exchanging_the_sides_changes_only_the_signs():
    frames = split_months(ORDERS)
    forward = compare_frames(frames).segments[0]
    backward = compare_frames(frames[::-1]).segments[0]
    assert backward.rule == forward.rule
    assert backward.mix_effect == pytest.approx(-forward.mix_effect)
    assert backward.rate_effect == pytest.approx(-forward.rate_effect)


def test_reversal_is_found():
    change = compare_frames(make_reversal(), target_class="Yes")
    assert change.is_reversal
    assert all(segment.rate_after < segment.rate_before for segment in change.segments)
    assert change.summary.endswith(
        "rose from 18.0% to 29.2%, more than chance. Yet it fell in every segment: the mix "
        "shifted towards rows where Plan is Premium."
    )


def test_counts_give_the_statistics_of_repeated_rows():
    grouped = [frame.value_counts().reset_index() for frame in make_reversal()]
    tables = [
        set_weights(convert_frame(frame.drop(columns="count")), frame["count"].to_numpy(float))
        for frame in grouped
    ]
    change = explain_change(*tables, "Yes", weights="counts")
    assert change.to_text() == compare_frames(make_reversal(), target_class="Yes").to_text()


def test_new_value_is_named_and_is_all_mix():
    before, after = split_months(ORDERS)
    after = after.assign(Region=after["Region"].replace("West", "Abroad"))
    change = compare_frames([before, after])
    segment = change.segments[0]
    assert (segment.rule, segment.rows_before, segment.rate_effect) == ("Region is Abroad", 0, 0)
    assert "“Region” is Abroad only in the second table" in change.notes[0]
    assert "“Region” is West only in the first table" in change.notes[0]


@pytest.mark.parametrize("column", ["Price", "Channel"])
def test_missing_values_can_be_the_segment(column):
    frames = [
        frame.assign(**{column: frame[column].mask(frame["Region"] == "West")}).drop(
            columns="Region"
        )
        for frame in split_months(ORDERS)
    ]
    change = compare_frames(frames)
    assert change.segments[0].rule == f"{column} is blank"
    outcomes = [frame["Churn"] == "Yes" for frame in frames]
    masks = [frame[column].isna() for frame in frames]
    assert_matches_pandas(change, change.segments[0], outcomes, masks)


def test_columns_that_restate_the_date_or_the_target_are_excluded():
    frame = ORDERS.assign(
        Shipped=ORDERS["Ordered"] + pd.Timedelta(days=2),
        Campaign=ORDERS["Ordered"].dt.month_name(),
        Countdown=40 - ORDERS["Ordered"].dt.day,
        Status=ORDERS["Churn"].map({"Yes": "Closed", "No": "Open"}),
    )
    change = explain_change(convert_frame(frame))
    assert change.restating_names == ["Shipped", "Campaign", "Countdown"]
    assert change.outcome_names == ["Status"]
    assert change.segments[0].rule == "Region is West"
    included = explain_change(convert_frame(frame), let_in=["Campaign"])
    assert included.columns[0].name == "Campaign"


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        (pd.date_range("2026-01-10", "2026-04-12"), ["Feb 2026", "Mar 2026"]),
        (pd.date_range("2026-01-01", "2026-03-31"), ["Feb 2026", "Mar 2026"]),
        (pd.date_range("2026-01-01", "2026-03-27"), ["Jan 2026", "Feb 2026"]),
        (pd.bdate_range("2026-03-02", "2026-05-29"), ["Apr 2026", "May 2026"]),
        (pd.date_range("2026-01-01", periods=4, freq="MS"), ["Mar 2026", "Apr 2026"]),
        (pd.date_range("2022-06-01", "2026-03-31"), ["2024", "2025"]),
        (pd.date_range("2026-03-04", "2026-03-25"), ["week of 2026-03-09", "week of 2026-03-16"]),
    ],
)
def test_default_sides_are_the_last_whole_periods(dates, expected):
    frame = ORDERS.assign(Ordered=np.resize(dates, len(ORDERS)))
    assert explain_change(convert_frame(frame)).comparison.labels == expected


def test_two_groups_are_not_worded_as_a_rise():
    _, march = split_months(ORDERS)
    change = explain_change(convert_frame(march), by="Region", between=("East", "West"))
    rates = (march["Churn"] == "Yes").groupby(march["Region"]).mean()
    expected = f"is {rates['West']:.1%} for West, against {rates['East']:.1%} for East"
    assert expected in change.summary


def test_gain_is_the_mutual_information_with_the_side():
    frames = make_reversal()
    counts = np.array([frame["Plan"].value_counts().sort_index() for frame in frames])
    expected = stats.entropy(counts.sum(axis=0), base=2) - stats.entropy(counts.T, base=2).mean()
    (column,) = compare_frames(frames).columns
    assert (column.name, column.gain) == ("Plan", pytest.approx(expected))


@pytest.mark.parametrize(("target", "other"), [("Churn", "Profit"), ("Profit", "Churn")])
@pytest.mark.parametrize("by", ["Ordered", "Channel"])
def test_large_source_is_counted_exactly(tmp_path, target, other, by):
    frame = make_orders(40_000).drop(columns=other)
    frame.loc[::50, target] = None
    frame.to_csv(tmp_path / "orders.csv", index=False)
    source = open_source(tmp_path / "orders.csv", target=target, most_cells=25_000)
    change = explain_change(source, by=by)
    expected = explain_change(convert_frame(frame, target), by=by)
    assert change.is_sample
    assert change.to_text() == expected.to_text()
    assert change.p_value == pytest.approx(expected.p_value, rel=1e-6, abs=0)


def test_class_that_moved_far_more_than_the_default_is_named():
    sides = [np.repeat(["a", "b", "c"], counts) for counts in ([600, 300, 100], [500, 300, 200])]
    change = compare_frames([pd.DataFrame({"Shop": "A", "Churn": side}) for side in sides])
    assert "Churn = b" in change.summary
    assert any("differs most" in note for note in change.notes)


def test_columns_of_one_table_are_named_and_inputs_are_unchanged():
    before, after = split_months(ORDERS)
    tables = [convert_frame(before), convert_frame(after.rename(columns={"Price": "Cost"}))]
    copies = [table.X.copy() for table in tables]
    assert explain_change(*tables).notes[0] == (
        "Not compared: “Price”, only in the first table; “Cost”, only in the second table."
    )
    assert all(np.array_equal(table.X, x) for table, x in zip(tables, copies, strict=True))


@pytest.mark.parametrize(
    ("create_after", "message"),
    [
        (lambda frame: convert_frame(frame)[:0], "The second table has no rows"),
        (lambda frame: convert_frame(frame, "Channel"), "different targets, “Churn” and “Channel”"),
        (lambda frame: convert_frame(frame[["Price"]], None), "second table has no column “Churn”"),
        (lambda frame: convert_frame(frame[["Churn"]]), "no column in common other than the"),
        (lambda frame: convert_frame(frame.assign(Churn=frame["Price"])), "different types"),
        (lambda frame: convert_frame(frame.assign(Churn=frame["Region"])), "no value that is in"),
        (lambda frame: convert_frame(frame.assign(Churn=np.nan)), "No row of the second table"),
    ],
)
def test_unsuitable_second_table_is_rejected(create_after, message):
    before, after = split_months(ORDERS)
    with pytest.raises(DataError, match=message):
        explain_change(convert_frame(before), create_after(after))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "Nothing"}, "cannot be compared by “Nothing”"),
        ({"by": "Region", "period": "year"}, "“Region” is not a date"),
        ({"period": "year"}, "fewer than two years"),
        ({"between": ("Feb 2026", "May 2026")}, "No row has “May 2026”"),
        ({"between": ("Feb 2026", "Feb 2026")}, "Both sides are “Feb 2026”"),
        ({"target_class": "Maybe"}, "target_class"),
    ],
)
def test_invalid_option_is_rejected(options, message):
    with pytest.raises(DataError, match=message):
        explain_change(convert_frame(ORDERS), **options)


def test_table_against_itself_has_no_difference():
    change = explain_change(Table("iris"), Table("iris"))
    assert (change.difference, change.p_value, change.segments) == (0, 1, [])


@pytest.mark.slow
@pytest.mark.skipif(not HOTEL_PATH.exists(), reason="The public tables are absent.")
def test_hotel_cancellations_rose_among_online_agents():
    change = explain_change(load_table(HOTEL_PATH, "is_canceled"))
    years = pd.read_csv(HOTEL_PATH).groupby("arrival_date_year")
    frames = [years.get_group(year) for year in (2016, 2017)]
    segment = change.segments[0]
    assert "market_segment is Online TA" in segment.conditions
    masks = [
        (frame["market_segment"] == "Online TA") & (frame["total_of_special_requests"] > 0)
        for frame in frames
    ]
    assert_matches_pandas(change, segment, [frame["is_canceled"] for frame in frames], masks)


def test_command_compares_two_files(tmp_path, capsys):
    frames = split_months(ORDERS)
    paths = [str(tmp_path / name) for name in ("february.csv", "march.csv")]
    for frame, path in zip(frames, paths, strict=True):
        frame.to_csv(path, index=False)
    assert main(["change", *paths, "--target", "Churn"]) == 0
    assert capsys.readouterr().out.strip() == compare_frames(frames).to_text()
    assert main(["change", *paths, "--by", "Region"]) == 1
    assert "apply to one table" in capsys.readouterr().err
