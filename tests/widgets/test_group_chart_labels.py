"""The labels of a group chart in a narrow panel."""

import numpy as np
import pytest
from AnyQt.QtGui import QFontMetricsF

from orangecontrib.infogain.core.stats.confidence_intervals import GroupEstimates
from orangecontrib.infogain.explain.document import GroupChart
from orangecontrib.infogain.widgets.common.bar_charts import compute_group_layout


@pytest.mark.parametrize(
    ("labels", "line_count"),
    [
        (["2019-03-02 to 2019-03-07", "blank"], 2),
        (["Customer service agent, east", "Customer service agent, west"], 2),
        (["Customer service agent, east", "Manager"], 1),
    ],
)
def test_label_is_wrapped_if_eliding_would_mislead(qapp, labels, line_count):
    estimates = GroupEstimates.from_rates(np.array([2.0, 3.0]), np.array([9.0, 9.0]))
    chart = GroupChart(labels, estimates, ["22%", "33%"], 0.28, "", is_rate=True)
    width = round(2.5 * QFontMetricsF(qapp.font()).horizontalAdvance("2019-03-02 to"))
    label_lines = compute_group_layout(chart, qapp.font(), width).label_lines
    assert len(label_lines[0]) == line_count
    assert [" ".join(lines) for lines in label_lines] == labels
