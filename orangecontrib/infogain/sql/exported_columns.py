"""Column predicates for exported SQL, which interpret values as Orange would after loading them."""

from collections.abc import Iterable

import numpy as np
from Orange.data import Variable
from sqlglot import exp

from ..data.conversion import get_blank_codes
from ..data.parsing.blanks import CASE_SENSITIVE_BLANKS, NUMERIC_BLANK_WORDS
from ..data.value_aliases import find_value_aliases, normalize_text
from ..formatting.thresholds import ThresholdGap
from ..formatting.values import is_date, is_in_datetime_range, to_datetime
from .exported_text import (
    build_call,
    build_like,
    cast_to_text,
    find_number_spellings,
    strip_whitespace,
)
from .nodes import (
    SqlExpression,
    build_case,
    build_is_null,
    build_number_literal,
    build_string_literal,
)

_MAX_FINITE_NUMBER = 1.79769313486231e308
_CODE_TOLERANCE = build_number_literal(0.001)


def _build_membership_test(value: SqlExpression, options: list[SqlExpression]) -> SqlExpression:
    if len(options) == 1:
        return exp.EQ(this=value, expression=options[0])
    return exp.In(this=value, expressions=options or [exp.Null()])


def _build_text_membership_test(text: SqlExpression, options: Iterable[str]) -> SqlExpression:
    return _build_membership_test(text, [build_string_literal(option) for option in options])


def _cast_to_double(value: SqlExpression) -> SqlExpression:
    return exp.Cast(this=value, to=exp.DataType(this=exp.DataType.Type.DOUBLE))


def _build_character_test(text: SqlExpression, characters: str) -> SqlExpression:
    """Return a test that `text` has only `characters`, in SQLite, DuckDB and PostgreSQL."""
    remainder = build_call("LTRIM", text, build_string_literal(characters))
    return exp.EQ(this=remainder, expression=build_string_literal(""))


def _build_missing_date_test(value: SqlExpression, variable: Variable) -> SqlExpression:
    text = exp.Trim(this=cast_to_text(value))
    test = _build_text_membership_test(exp.Lower(this=text), sorted(NUMERIC_BLANK_WORDS))
    for code in get_blank_codes(variable):
        day = np.datetime64(int(code), "s").astype("datetime64[D]")
        test = exp.Or(this=test, expression=build_like(text.copy(), f"{day}%"))
    return exp.Paren(this=test)


class SqlColumn:
    """Builds expressions on the database column that is named after `variable`.

    Every method returns a new expression, because a sqlglot node can have only one parent.
    """

    def __init__(self, variable: Variable, dialect: str | None) -> None:
        self.variable = variable
        self._dialect = dialect
        self._aliases = find_value_aliases(variable.values) if variable.is_discrete else []
        #: Categories that differ from another only in case or whitespace, so must match exactly.
        self._ambiguous_codes = [code for code, aliases in enumerate(self._aliases) if not aliases]
        #: These are missing values, but in lower case they equal a category: "NA" and "na".
        self._confusable_tokens = [
            token
            for token in CASE_SENSITIVE_BLANKS
            if any(token.lower() in aliases for aliases in self._aliases)
            and token not in variable.values
        ]
        self._number_spellings = find_number_spellings(getattr(variable, "values", ()))

    def build_reference(self) -> SqlExpression:
        """Return the quoted column name."""
        name = self.variable.name
        if self._dialect == "sqlite":
            # Use backticks, because SQLite treats an unknown double-quoted name as a string.
            return exp.Var(this=exp.to_identifier(name, quoted=True).sql("mysql"))
        return exp.column(name, quoted=True)

    def build_missing_column_predicate(self) -> SqlExpression:
        """Return a test that is true if SQLite read the name of an absent column as a string."""
        return exp.EQ(
            this=cast_to_text(self.build_reference()),
            expression=build_string_literal(self.variable.name),
        )

    def build_comma_number_predicate(self) -> SqlExpression:
        """Return a test for text such as "1,5" or "1,500", whose meaning the model lacks."""
        return exp.And(
            this=build_like(cast_to_text(self.build_reference()), "%_,_%"),
            expression=_build_character_test(
                cast_to_text(self.build_reference()), " +-,.0123456789eE"
            ),
        )

    def build_value_expression(self) -> SqlExpression:
        """Return the value to compare: normalized text, a finite number or NULL, or a raw date."""
        if is_date(self.variable):
            return self.build_reference()
        if not self.variable.is_discrete:
            return self._build_finite_number()
        text = self._build_category_text()
        if self._number_spellings is None:
            return text
        return self._number_spellings.normalize_decimal(self.build_reference(), text, self._dialect)

    def _build_finite_number(self) -> SqlExpression:
        # NaN sorts above every number. In SQLite, a comparison with a CAST converts numeric text
        # to a number, and any other text sorts above every number.
        is_finite = exp.Between(
            this=self.build_reference(),
            low=_cast_to_double(build_number_literal(-_MAX_FINITE_NUMBER)),
            high=_cast_to_double(build_number_literal(_MAX_FINITE_NUMBER)),
        )
        if codes := get_blank_codes(self.variable):
            literals = [*map(build_number_literal, codes)]
            # A REAL column does not hold a code such as -99.9 exactly.
            number = _cast_to_double(self.build_reference())
            whens = [
                (
                    exp.LT(
                        this=exp.Abs(this=number.copy() - literal),
                        expression=_CODE_TOLERANCE.copy(),
                    ),
                    exp.Null(),
                )
                for literal in literals
            ]
            return build_case([(is_finite, build_case(whens, number))])
        return build_case([(is_finite, _cast_to_double(self.build_reference()))])

    def _build_category_text(self) -> SqlExpression:
        text = cast_to_text(self.build_reference())
        if self._dialect == "postgres":
            # The column's own collation may be case-insensitive, and then refuses a regex.
            text = exp.Collate(this=text, expression=exp.to_identifier("default", quoted=True))
        stripped_text = strip_whitespace(text.copy(), self._dialect)
        lowercase_text = exp.Lower(this=stripped_text.copy())
        whens = []
        if self._confusable_tokens:
            is_missing = _build_text_membership_test(stripped_text.copy(), self._confusable_tokens)
            whens.append((is_missing, exp.Null()))
        if self._ambiguous_codes:
            # An ambiguous value must match exactly, before or after trimming, or it becomes NULL.
            values = {code: self.variable.values[code] for code in self._ambiguous_codes}
            padded_codes = [code for code, value in values.items() if value != value.strip()]
            whens += [self._build_exact_match(text, code) for code in padded_codes]
            whens += [
                self._build_exact_match(stripped_text, code)
                for code in values
                if code not in padded_codes
            ]
            options = [self._build_lowercase_literal(value) for value in values.values()]
            whens.append((_build_membership_test(lowercase_text.copy(), options), exp.Null()))
        return build_case(whens, lowercase_text) if whens else lowercase_text

    def _build_exact_match(
        self, text: SqlExpression, code: int
    ) -> tuple[SqlExpression, SqlExpression]:
        """Return the WHEN clause that maps the ambiguous category `code` to its key."""
        key = self._build_ambiguous_key(code)
        category = build_string_literal(self.variable.values[code])
        # In DuckDB, = and IN follow a case-insensitive collation of the column. REPLACE does not.
        replaced_text = build_call("REPLACE", text.copy(), category, key.copy())
        return exp.EQ(this=replaced_text, expression=key.copy()), key

    def _build_ambiguous_key(self, code: int) -> SqlExpression:
        """Return a literal that no stripped text and no other key equals, even ignoring case."""
        return build_string_literal(f" {code}:{self.variable.values[code]}")

    def _build_lowercase_literal(self, text: str) -> SqlExpression:
        if text.isascii():
            return build_string_literal(normalize_text(text))
        literal = build_string_literal(text.strip())
        if self._dialect == "postgres" and text.strip().encode().endswith((b"\x85", b"\xa0")):
            # A SQL_ASCII database takes the last byte of such a character for whitespace.
            literal = strip_whitespace(literal, self._dialect)
        # Databases differ in how they lowercase non-ASCII characters, so lowercase both operands.
        return exp.Lower(this=literal)

    def build_known_value_expression(self) -> SqlExpression:
        """Return `build_value_expression`, with NULL for a missing or unknown value."""
        if not (self.variable.is_discrete or is_date(self.variable)):
            return self.build_value_expression()
        is_known = self.build_known_value_predicate(self.build_value_expression())
        return build_case([(is_known, self.build_value_expression())])

    def build_known_value_predicate(self, value: SqlExpression) -> SqlExpression:
        """Return a test that `value` is a number, a date or one of the model's categories."""
        if self.variable.is_discrete:
            return self.build_in_predicate(value, range(len(self.variable.values)))
        if is_date(self.variable):
            return exp.Not(this=_build_missing_date_test(value, self.variable))
        return exp.Not(this=build_is_null(value))

    def build_in_predicate(self, value: SqlExpression, codes: Iterable[int]) -> SqlExpression:
        """Return a test that `value` is one of the categories `codes`, or an alias of one."""
        options = []
        for code in codes:
            category = self.variable.values[code]
            aliases = self._aliases[code]
            if aliases:
                other_spellings = aliases[1:]
                if self._number_spellings is not None:
                    other_spellings += self._number_spellings.by_code[code]
                options.append(self._build_lowercase_literal(category))
                options += [
                    build_string_literal(spelling)
                    for spelling in dict.fromkeys(other_spellings)
                    if spelling != aliases[0]
                ]
            else:
                options.append(self._build_ambiguous_key(code))
        return _build_membership_test(value, options)

    def build_threshold_predicate(
        self, value: SqlExpression, threshold: float, gap: ThresholdGap
    ) -> SqlExpression:
        """Return the test `value <= threshold`, which also holds for dates and REAL columns.

        `gap` has the training values that are adjacent to `threshold`.
        """
        if is_date(self.variable) and is_in_datetime_range(threshold):
            return self._build_datetime_predicate(value, threshold)
        test = exp.LTE(this=value, expression=build_number_literal(threshold))
        if self._dialect == "sqlite" or not _is_rounded_up_in_float32(threshold, gap):
            return test
        float32_threshold = exp.Cast(
            this=build_number_literal(threshold), to=exp.DataType(this=exp.DataType.Type.FLOAT)
        )
        return exp.Or(this=test, expression=exp.EQ(this=value.copy(), expression=float32_threshold))

    def _build_datetime_predicate(self, value: SqlExpression, threshold: float) -> SqlExpression:
        """Compare `value` with an untyped string, which the database coerces to the column's type.

        That type may be a date, a time or timestamp with or without a time zone, or text.
        """
        threshold_datetime = to_datetime(self.variable, threshold)
        text = exp.Trim(this=cast_to_text(value.copy()))
        whens: list[tuple[SqlExpression, SqlExpression]] = [
            (_build_missing_date_test(value.copy(), self.variable), exp.Null())
        ]
        if self._dialect in (None, "sqlite"):
            # SQLite would compare a Unix time with the string. The other databases raise an error.
            seconds = _cast_to_double(text.copy())
            is_at_most = exp.LTE(this=seconds, expression=build_number_literal(threshold))
            whens.append((_build_character_test(text.copy(), ".0123456789"), is_at_most))
        needs_normalization = build_like(cast_to_text(value.copy()), " %")
        normalized_text: SqlExpression = text.copy()
        # With full precision, the bound sorts after any shorter text for the same instant.
        bound = threshold_datetime.time().isoformat("microseconds")
        if self.variable.have_date:
            bound = threshold_datetime.isoformat(" ", "microseconds")
            # As text, "T12:00:00Z" would sort after the same instant in the format of the bound.
            for old, new, pattern in (("T", " ", "____-__-__T%"), ("Z", "", "____-__-__ %Z")):
                arguments = map(build_string_literal, (old, new))
                normalized_text = exp.func("REPLACE", normalized_text, *arguments, copy=False)
                needs_normalization = exp.Or(
                    this=needs_normalization, expression=build_like(text.copy(), pattern)
                )
        is_text_at_most = exp.LTE(this=normalized_text, expression=build_string_literal(bound))
        return build_case(
            [*whens, (needs_normalization, is_text_at_most)],
            exp.LTE(this=value, expression=build_string_literal(bound)),
        )


def _is_rounded_up_in_float32(threshold: float, gap: ThresholdGap) -> bool:
    """Return whether a REAL column stores a value equal to `threshold` as a greater number."""
    if threshold.is_integer() or abs(threshold) > 1e30:
        return False
    rounded = np.float32(threshold)
    return float(str(rounded)) <= threshold < float(rounded) and float(rounded) != gap.high
