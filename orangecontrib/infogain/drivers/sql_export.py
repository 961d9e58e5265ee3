"""Export of an additive model as one SQL expression."""

from collections.abc import Sequence

import numpy as np
from Orange.data import Variable
from sqlglot import exp

from ..core.drivers.model import AdditiveModel, StepFunction
from ..core.runtime.parallel import split_range
from ..formatting.thresholds import ThresholdGap
from ..sql.exported_columns import SqlColumn
from ..sql.exported_model import build_sqlite_check, check_exportable, render_sql
from ..sql.nodes import (
    MAX_SUM_LENGTH,
    SqlExpression,
    build_case,
    build_number_literal,
    chain_operands,
)
from ..sql.queries import substitute_template


def to_sql(
    model: AdditiveModel, drivers: Sequence[Variable], dialect: str | None, are_columns_clean: bool
) -> str:
    """Return the SQL of `model`, whose functions are of `drivers`; see `DriverModel.to_sql`."""
    check_exportable(drivers, dialect, are_columns_clean)
    columns = [SqlColumn(variable, dialect) for variable in drivers]
    terms = [_build_literal(model.intercept), *map(_build_effect, columns, model.functions)]
    ranges = split_range(len(terms), MAX_SUM_LENGTH)
    sums = [exp.Paren(this=chain_operands(exp.Add, terms[start:stop])) for start, stop in ranges]
    expression = chain_operands(exp.Add, sums)
    if model.target_class is not None:
        expression = substitute_template("1 / (1 + EXP(-(x)))", "postgres", x=expression)
    if checks := build_sqlite_check(columns, dialect):
        expression = build_case(checks, expression)
    return render_sql(expression, drivers, dialect)


def _build_literal(value: float) -> SqlExpression:
    return build_number_literal(value, as_float=True)


def _build_effect(column: SqlColumn, function: StepFunction) -> SqlExpression:
    """Return the effect of a row's value. A category that the model does not know is blank."""
    *effects, blank_effect = function.padded_effects[function.levels].tolist()
    whens = []
    if column.variable.is_discrete:
        for level in np.unique(function.levels[:-1]):
            codes = np.flatnonzero(function.levels[:-1] == level).tolist()
            is_in_level = column.build_in_predicate(column.build_value_expression(), codes)
            whens.append((is_in_level, _build_literal(effects[codes[0]])))
    else:
        for cut, effect in zip(function.cut_points.tolist(), effects, strict=False):
            gap = ThresholdGap.from_rounding_error(cut)
            is_at_most = column.build_threshold_predicate(column.build_value_expression(), cut, gap)
            whens.append((is_at_most, _build_literal(effect)))
        is_known = column.build_known_value_predicate(column.build_value_expression())
        whens.append((is_known, _build_literal(effects[-1])))
    return (
        build_case(whens, _build_literal(blank_effect)) if whens else _build_literal(blank_effect)
    )
