"""Tests of the natural order of categories."""

import pytest

from orangecontrib.infogain.formatting.ordinal import find_label_ranks, sort_codes


@pytest.mark.parametrize(
    "scale",
    [
        "Strongly disagree|Disagree|Neither agree nor disagree|Agree|Strongly agree|Don't know",
        "Very dissatisfied|Somewhat dissatisfied|Somewhat satisfied|Very satisfied",
        "Not at all likely|Not very likely|Somewhat likely|Very likely",
        "Never|Rarely|Sometimes|Often|Always",
        "Poor|Fair|Good|Very Good|Excellent",
        "very_low|low|medium|high",
        "Jan|Feb|Mar|Apr|Sept|Dec",
        "Montag|Dienstag|Mittwoch|Donnerstag|Freitag",
        "Under 50k|50k to 100k|100k to 150k|Over 150k",
        "$0 - $24,999|$25,000 - $49,999|$100,000 - $149,999|$150,000+",
        "18-29|30-44|45-60|> 60",
        "Less than 6 months|6 months to 1 year|1-2 years|10+ years",
    ],
)
def test_scale_is_restored_from_alphabetical_order(scale):
    expected = scale.split("|")
    labels = tuple(sorted(expected))
    assert [labels[code] for code in sort_codes(labels, list(range(len(labels))))] == expected


@pytest.mark.parametrize(
    "labels",
    ["east|north|west", "Store 1|Store 2|Store 10", "May|June|Alice|Bob|Carol", "low|high"],
)
def test_unordered_categories_have_no_ranks(labels):
    assert find_label_ranks(tuple(labels.split("|"))) is None
