"""Colors derived from the Qt palette and Orange's class colors, for light and dark themes."""

from AnyQt.QtGui import QColor, QPalette
from AnyQt.QtWidgets import QWidget
from Orange.data import Variable
from Orange.widgets import gui  # noqa: F401  (the import adds the `colors` attribute to variables)

from ...export.style import NEGATIVE_COLOR, PRIMARY_COLOR


def blend_colors(start_color: QColor, end_color: QColor, fraction: float) -> QColor:
    """Interpolate linearly from `start_color` (`fraction` 0) to `end_color` (`fraction` 1)."""
    channel_pairs = zip(start_color.getRgb(), end_color.getRgb(), strict=True)
    channels = [round(start + (end - start) * fraction) for start, end in channel_pairs]
    return QColor(*channels)


class Theme:
    """The drawing colors derived from `palette`, or the print colors if it is None."""

    def __init__(self, palette: QPalette | None = None) -> None:
        self.background = palette.color(QPalette.Base) if palette else QColor(255, 255, 255)
        self.foreground = palette.color(QPalette.Text) if palette else QColor(20, 20, 20)
        is_dark = self.background.lightness() < 128
        self.accent = QColor(110, 175, 240) if is_dark else QColor(f"#{PRIMARY_COLOR}")
        self.negative = QColor(f"#{NEGATIVE_COLOR}")
        #: The strongest fill on which text stays readable.
        self.strong_fill = blend_colors(self.background, self.accent, 0.42 if is_dark else 0.6)
        self.muted_foreground = blend_colors(self.background, self.foreground, 0.68)
        self.border = blend_colors(self.background, self.foreground, 0.35)
        self.muted_background = blend_colors(self.background, self.foreground, 0.08)
        self.accent_background = blend_colors(self.background, self.accent, 0.16)


def set_placeholder_color(window: QWidget) -> None:
    """Set the color of placeholder text in `window`, which Orange's dark themes leave black."""
    palette = window.palette()
    palette.setColor(QPalette.PlaceholderText, Theme(palette).muted_foreground)
    window.setPalette(palette)


def get_class_colors(class_var: Variable) -> list[QColor]:
    """Return Orange's color for each value of `class_var`."""
    # Use a copy, because reading `colors` stores the default colors in the variable.
    return [QColor(*map(int, rgb[:3])) for rgb in class_var.copy().colors]
