"""The text of the `drivers` command."""

import argparse
from typing import Any

from Orange.data import Table

from ..core.errors import DataError
from ..core.runtime.parallel import ignore_progress
from ..data.options import DataOptions
from ..data.preparation import PreparedData, prepare_model_data
from ..data.training_data import load_training_data
from ..drivers.estimator import DriverEstimator, resolve_class_name
from ..drivers.findings import describe_finding, describe_other_columns
from ..explain.document import Block, Explanation, Heading, Paragraph
from ..explain.drivers import build_driver_chart
from ..explain.plain_text import render_plain_text
from ..formatting.values import format_score, quote_name
from ..ranking.leakage import build_leakage_notices, find_leaking_columns
from ..sources.source import Source


def build_drivers_report(
    data: Table | Source, arguments: argparse.Namespace, data_options: dict[str, Any]
) -> tuple[PreparedData, str, list[str]]:
    """Fit the model. Return the prepared data, the output text and notes."""
    options = DataOptions.from_keywords(excluded_columns=arguments.leave_out, **data_options)
    training_data = load_training_data(data, options, ignore_progress)
    for name in arguments.leave_out:
        if name not in training_data.table.domain:
            raise DataError(f"The data has no column {quote_name(name)} to leave out.")
    prepared = prepare_model_data(training_data.table, training_data.options, ())
    if arguments.look_for and prepared.target_values is not None:
        raise DataError(f"{quote_name(prepared.target.name)} is a quantity. Leave out --look-for.")
    estimator = DriverEstimator(arguments.look_for or resolve_class_name(prepared, None))
    fitted = estimator.fit_prepared(training_data, prepared, ignore_progress)
    effects = fitted.model.get_effects()
    blocks: list[Block] = []
    for effect in effects:
        heading = Heading(f"{effect.feature} ({format_score(effect.gain)} bits)")
        blocks += [heading, build_driver_chart(fitted.model, effect)]
    if other_columns := describe_other_columns(fitted):
        blocks.append(Heading("Other columns"))
        blocks += [Paragraph(f"{quote_name(item.name)} {item.reason}.") for item in other_columns]
    text = render_plain_text(Explanation(describe_finding(fitted.model, effects), blocks))
    columns = find_leaking_columns(prepared, ignore_progress)
    notices = build_leakage_notices(
        [prepared.attributes[i].name for i in columns], prepared.options
    )
    return prepared, text, [notice.text for notice in notices]
