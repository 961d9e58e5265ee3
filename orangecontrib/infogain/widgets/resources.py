"""Paths of the icons and the help pages.

A wheel contains them inside the package. In an editable install they are in the repository root.
"""

from pathlib import Path

_WIDGETS_DIRECTORY = Path(__file__).resolve().parent
_IS_PACKAGED = (_WIDGETS_DIRECTORY / "icons").is_dir()


def get_icon_path(name: str) -> str:
    """Return the path of the SVG icon `name`, relative to this package as Orange requires."""
    return f"icons/{name}.svg" if _IS_PACKAGED else f"../../../icons/{name}.svg"


def get_help_index_path() -> Path:
    """Return the path of the manual's index, in which Orange looks up a widget's page on F1."""
    # Orange does not set {DEVELOP_ROOT} when its working directory is the repository root.
    root = _WIDGETS_DIRECTORY.parent if _IS_PACKAGED else _WIDGETS_DIRECTORY.parents[2]
    return root / "doc" / "index.html"
