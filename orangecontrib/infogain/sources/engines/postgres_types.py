"""SQL that reads and converts PostgreSQL values. Before version 16, it has no safe cast."""

from .base import BINARY_COLLATION_TEMPLATE, EngineField, StorageType

_SPACES = r"[ \t\r\n]*"
_MANTISSA = r"[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)"
_LEAP_YEAR = "([0-9]{2}(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)"
_MONTH_AND_DAY = (
    "((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
)
_DATE = f"(?!0000)([0-9]{{4}}-{_MONTH_AND_DAY}|{_LEAP_YEAR}-02-29)"
_TIME = "(([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,20})?)?|24:00(:00)?)"
_TIME_ZONE = " ?(Z|UTC|GMT|[-+](0?[0-9]|1[0-5])(:[0-5][0-9])?|[-+](0[0-9]|1[0-5])[0-5][0-9])"
#: In an SQL_ASCII database, a regular expression matches bytes. This is RFC 3629's syntax.
_UTF8_PATTERN = (
    r"^([\x01-\x7F]|[\xC2-\xDF][\x80-\xBF]"
    r"|(\xE0[\xA0-\xBF]|[\xE1-\xEC\xEE\xEF][\x80-\xBF]|\xED[\x80-\x9F])[\x80-\xBF]"
    r"|(\xF0[\x90-\xBF]|[\xF1-\xF3][\x80-\xBF]|\xF4[\x80-\x8F])[\x80-\xBF]{2})*$"
)
#: The server refuses to send invalid UTF-8, so the bytes of such a value become octal escapes.
_ESCAPE_INVALID_UTF8_TEMPLATE = (
    f"CASE WHEN x ~ '{_UTF8_PATTERN}' THEN x ELSE ENCODE(CONVERT_TO(x, 'SQL_ASCII'), 'escape') END"
)

#: A cast to DOUBLE PRECISION fails on overflow and on underflow.
DECIMAL_TO_NUMBER_TEMPLATE = (
    "CASE WHEN ABS(x) < 4e-324 THEN 0 "
    "WHEN ABS(x) <= 1.7976931348623158e308 THEN CAST(x AS DOUBLE PRECISION) END"
)
#: A short number with a two-digit exponent is in range, and can skip the slower NUMERIC.
TEXT_TO_NUMBER_TEMPLATE = (
    "CASE WHEN OCTET_LENGTH(x) < 200 "
    f"AND x ~ '^{_SPACES}{_MANTISSA}([eE][-+]?[0-9]{{1,2}})?{_SPACES}$' "
    "THEN CAST(x AS DOUBLE PRECISION) "
    "WHEN OCTET_LENGTH(x) < 2000 "
    f"AND x ~ '^{_SPACES}{_MANTISSA}([eE][-+]?[0-9]{{1,4}})?{_SPACES}$' "
    f"THEN {DECIMAL_TO_NUMBER_TEMPLATE.replace('(x', '(CAST(x AS NUMERIC)')} END"
)
TEXT_TO_TIME_TEMPLATE = (
    f"CASE WHEN x ~ '^{_SPACES}{_DATE}([ T]{_TIME}({_TIME_ZONE})?)?{_SPACES}$' "
    "THEN CAST(x AS TIMESTAMPTZ) END"
)


def create_field(name: str, type_name: str, server_encoding: str) -> EngineField:
    """Return the field of the column `name`, whose PostgreSQL type is `type_name`."""
    if type_name == "money":
        field = EngineField.from_type_name(name, "numeric", "postgres")
        return field.with_template("CAST(x AS NUMERIC)", "postgres")
    field = EngineField.from_type_name(name, type_name, "postgres")
    if field.storage_type not in (StorageType.TEXT, StorageType.OTHER):
        return field
    field = field.with_template("CAST(x AS TEXT)", "postgres")._replace(
        storage_type=StorageType.TEXT
    )
    field = field.with_template(BINARY_COLLATION_TEMPLATE, "postgres")
    if server_encoding == "SQL_ASCII":
        return field.with_template(_ESCAPE_INVALID_UTF8_TEMPLATE, "postgres")
    return field
