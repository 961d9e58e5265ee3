"""The "Information Gain" category of Orange's toolbox."""

from . import warm_up
from .resources import get_help_index_path, get_icon_path

NAME = "Information Gain"
DESCRIPTION = "Rank features by information gain and grow decision trees."
ICON = get_icon_path("Category")
BACKGROUND = "#DFECB0"

# Orange treats the path as a format string, so braces in directory names are escaped.
WIDGET_HELP_PATH = ((str(get_help_index_path()).replace("{", "{{").replace("}", "}}"), None),)

warm_up.schedule_precompilation()
