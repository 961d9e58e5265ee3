"""Which spellings of a label are one category."""

import pytest

from orangecontrib.infogain.data.parsing.categories import map_labels_to_categories


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"hid": 90, "hId": 90, "had": 90, "Had": 3}, ["hid", "hId", "had", "Had"]),
        ({"iPhone": 90, "iphone": 4, "Pixel": 50}, ["iPhone", "iPhone", "Pixel"]),
        ({"Yes": 50, "yes": 49, "YES": 48, "No": 9}, ["Yes", "Yes", "Yes", "No"]),
        ({"NA": 9, "na": 5, "other": 5}, [None, "na", "other"]),
    ],
)
def test_case_is_merged_unless_it_distinguishes_codes(counts, expected):
    assert map_labels_to_categories(list(counts), list(counts.values())) == expected


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("F Female f M male Other", "Female Female Female male male Other"),
        ("Y Yes N No", "Yes Yes No No"),
        ("Y Yes", "Yes Yes"),
        ("T True F False", "True True False False"),
        ("F Female M", "Female Female M"),
        ("Y Yes N No Neutral", "Yes Yes N No Neutral"),
        ("S M L Male", "S M L Male"),
        ("N S E W No", "N S E W No"),
        ("M Married S Single", "M Married S Single"),
    ],
)
def test_initial_is_merged_with_its_word_if_unambiguous(labels, expected):
    counts = range(len(labels.split()), 0, -1)
    assert map_labels_to_categories(labels.split(), counts) == expected.split()
