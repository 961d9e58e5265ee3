"""The colors and headings that the workbook, the deck and the windows share."""

from .report import Report, Section

# Hexadecimal RGB. The chart colors differ in lightness too, for color-blind readers.
DARK_COLOR = "1F3350"
TEXT_COLOR = "262626"
NOTE_COLOR = "595959"
RULE_COLOR = "D9DEE5"
WHITE = "FFFFFF"
PRIMARY_COLOR = "1E69B4"
NEGATIVE_COLOR = "E08A2E"
REFERENCE_COLOR = "A9B2BE"


def build_closing_sections(report: Report) -> list[Section]:
    """Return a section for the caveats and one for the repairs, if `report` has any."""
    sections = [
        Section(title="Keep in mind", paragraphs=report.caveats),
        Section(title="Repairs to the data", paragraphs=report.repairs),
    ]
    return [section for section in sections if section.paragraphs]
