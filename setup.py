"""Builds and installs the add-on."""

import runpy
from pathlib import Path

from setuptools import find_namespace_packages, setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parent
README = ROOT / "README.md"
PACKAGE = "orangecontrib.infogain"

#: Directories that are kept at the top of the repository and installed inside the package.
MAPPED_FOLDERS = {
    f"{PACKAGE}.widgets.icons": "icons",
    f"{PACKAGE}.doc": "doc",
}


class BuildWithHelp(build_py):
    """Also turns the manual into the HTML that F1 opens."""

    def run(self) -> None:
        super().run()
        manual = ROOT / "doc"
        packaged = Path(self.build_lib, *PACKAGE.split("."), "doc")
        # An isolated build does not put the project on sys.path, so the tool cannot be imported.
        build_help = runpy.run_path(str(ROOT / "tools" / "build_help.py"))["build_help"]
        build_help(manual, manual if self.editable_mode else packaged)


setup(
    name="Orange3-InfoGain",
    version="0.3.0",
    description="Information gain ranking, ID3 trees and Weka's ARFF files for Orange",
    long_description=README.read_text(encoding="utf-8") if README.exists() else "",
    long_description_content_type="text/markdown",
    license_expression="GPL-3.0-or-later",
    license_files=["LICENSE"],
    # Orange's Add-ons dialog recognises an add-on by the first keyword.
    keywords=["orange3 add-on", "information gain", "entropy", "decision tree", "ID3", "ARFF"],
    classifiers=[
        "Environment :: Plugins",
        "Intended Audience :: Education",
        "Intended Audience :: Science/Research",
        "Programming Language :: Python :: 3 :: Only",
        "Topic :: Scientific/Engineering :: Information Analysis",
    ],
    # All add-ons share `orangecontrib`. An __init__.py in it would hide some of them.
    packages=[*find_namespace_packages(include=[PACKAGE, f"{PACKAGE}.*"]), *MAPPED_FOLDERS],
    package_dir=MAPPED_FOLDERS,
    include_package_data=False,
    package_data={
        f"{PACKAGE}.widgets.icons": ["*.svg"],
        f"{PACKAGE}.doc": ["images/*"],
        f"{PACKAGE}.examples": ["*.ows", "*.arff", "*.tab", "*.csv"],
    },
    python_requires=">=3.12",  # The reason is in doc/install.md.
    install_requires=[
        "orange3>=3.40",
        "AnyQt>=0.2",
        "babel>=2.14",
        "cachetools>=5.3",
        "duckdb>=2.0",
        "filelock>=3.12",
        "keyring",
        "numpy>=2.0",  # Older ones cannot open a model that was saved on Python 3.14.
        "pandas>=2.2.2",
        "platformdirs>=3",
        "python-calamine>=0.12",
        "python-pptx>=1.0.2",
        "scipy>=1.13",
        "sqlglot>=30.8",  # Older ones drop the column names of a WITH for SQLite.
        "threadpoolctl>=3.1",
        "xlsxwriter>=3.0.1",
        "numba>=0.61",  # Keep this low: wheels for Intel Macs end at 0.62.
    ],
    extras_require={
        # An extra, because an installed Orange has a Qt binding already and must not get two.
        # On Python 3.12, PyQt6 6.5.0 crashes when an Orange widget is created.
        "qt": ["PyQt6>=6.5.3", "PyQt6-WebEngine>=6.5"],
        "postgres": ["psycopg[binary]>=3.2.1"],
        "spark": ["pyspark>=4"],
        "test": [
            "pytest",
            "pytest-qt",
            "pytest-xdist",
            "hypothesis",
            "markdown",
            "psutil",
            "setuptools>=77.0.1",
            "psycopg[binary]",
        ],
        "benchmark": ["fast-select", "interpret-core", "lightgbm"],
        "lint": ["ruff", "mypy"],
    },
    entry_points={
        "orange3.addon": [f"infogain = {PACKAGE}"],
        "orange.widgets": [f"Information Gain = {PACKAGE}.widgets"],
        "orange.widgets.tutorials": [f"infogain = {PACKAGE}.examples"],
        "orange.canvas.help": [f"html-index = {PACKAGE}.widgets:WIDGET_HELP_PATH"],
    },
    cmdclass={"build_py": BuildWithHelp},
)
