"""The types and roles of source columns. The string values are stored in saved workflows."""

CATEGORICAL = "categorical"
NUMERIC = "numeric"
TIME = "time"
TEXT = "text"
COLUMN_TYPES = (CATEGORICAL, NUMERIC, TIME, TEXT)

FEATURE = "feature"
META = "meta"
SKIP = "skip"
COLUMN_ROLES = (FEATURE, META, SKIP)
#: Not in `COLUMN_ROLES`, because a source stores its target separately from the other roles.
TARGET = "target"
