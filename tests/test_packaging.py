"""Orange's discovery of the installed add-on, the help pages, and the contents of the wheel."""

import runpy
import shutil
import subprocess
import sys
import tarfile
import zipfile
from importlib.metadata import entry_points
from pathlib import Path
from types import SimpleNamespace

import pytest
from AnyQt.QtCore import QUrl
from AnyQt.QtSvg import QSvgRenderer
from orangecanvas.help.provider import HtmlIndexProvider
from orangecanvas.registry import WidgetRegistry
from orangecanvas.resources import icon_loader
from orangewidget.workflow.discovery import WidgetDiscovery

from orangecontrib.infogain.widgets.resources import get_icon_path
from tools.build_help import build_help

PROJECT_ROOT = Path(__file__).resolve().parents[1]
PACKAGE_DIRECTORY = PROJECT_ROOT / "orangecontrib" / "infogain"
WIDGET_MODULES = sorted(path.stem for path in (PACKAGE_DIRECTORY / "widgets").glob("ow*.py"))


def get_entry_point(group):
    (entry_point,) = (
        entry for entry in entry_points(group=group) if entry.dist.name == "Orange3-InfoGain"
    )
    return entry_point


def resolve_help_page(index_path, widget_name):
    provider = HtmlIndexProvider(QUrl.fromLocalFile(str(index_path)))
    return Path(provider.search(SimpleNamespace(name=widget_name)).toLocalFile())


def build_pages(directory, **pages):
    for name, text in pages.items():
        (directory / f"{name}.md").write_text(text, encoding="utf-8")
    build_help(directory, directory)
    return {page.stem: page.read_text(encoding="utf-8") for page in directory.glob("*.html")}


@pytest.fixture(scope="module")
def registry(qapp):
    widget_registry = WidgetRegistry()
    WidgetDiscovery(widget_registry).run([get_entry_point("orange.widgets")])
    return widget_registry


def test_category_is_registered_with_its_icon(registry):
    (category,) = registry.categories()
    assert category.name == "Information Gain"
    icon = icon_loader.from_description(category).find(category.icon)
    assert Path(icon).samefile(PROJECT_ROOT / "icons" / "Category.svg")


@pytest.mark.parametrize("module", WIDGET_MODULES)
def test_widget_is_registered_with_an_icon_and_a_help_page(registry, module, tmp_path):
    (widget,) = (entry for entry in registry.widgets() if f".{module}." in entry.qualified_name)
    # `get` would hide a missing icon behind Orange's placeholder.
    icon = icon_loader.from_description(widget).find(widget.icon)
    assert Path(icon).resolve().parent == PROJECT_ROOT / "icons"
    build_help(PROJECT_ROOT / "doc", tmp_path)
    assert resolve_help_page(tmp_path / "index.html", widget.name).is_file()


@pytest.mark.parametrize(
    "name",
    [
        "Category",
        "InfoGainRanker",
        "ID3Tree",
        "KeyDrivers",
        "MutualInformation",
        "LargeData",
        "WhatChanged",
    ],
)
def test_icon_is_valid_svg(qapp, name):
    assert QSvgRenderer(str(PACKAGE_DIRECTORY / "widgets" / get_icon_path(name))).isValid()


def test_entry_points_resolve_to_the_examples_and_the_manual():
    examples_package = get_entry_point("orange.widgets.tutorials").load()
    assert Path(examples_package.__file__).parent.samefile(PACKAGE_DIRECTORY / "examples")
    ((index_path, _query),) = get_entry_point("orange.canvas.help").load()
    assert Path(index_path.format()) == PROJECT_ROOT / "doc" / "index.html"


@pytest.mark.parametrize(
    "entries",
    [
        "- [ID3 Tree](tree.md)\n- [Ranker](ranker.md)",
        "- [ID3 Tree](tree.md): grows\n\n- [Ranker](ranker.md): ranks",
        "Two.\n\n1. **[ID3\n   Tree](tree.md)**\n2. [*Ranker*](ranker.md), see [`rank`](api.md)",
    ],
    ids=["plain", "spaced", "decorated"],
)
def test_help_provider_finds_the_pages_listed_under_widgets(qapp, tmp_path, entries):
    build_pages(tmp_path, index=f"# Manual\n\n## Widgets\n\n{entries}\n\n## More\n\n- [API](a.md)")
    index_path = tmp_path / "index.html"
    assert resolve_help_page(index_path, "ID3 Tree") == tmp_path / "tree.html"
    assert resolve_help_page(index_path, "Ranker") == tmp_path / "ranker.html"
    with pytest.raises(KeyError):
        resolve_help_page(index_path, "API")


@pytest.mark.parametrize(
    ("markdown", "html"),
    [
        ("[a](tree.md#pruning)", '<a href="tree.html#pruning">'),
        ("[a](https://example.org/a.md)", '<a href="https://example.org/a.md">'),
        ("[a](../README.md)", "<span>a</span>"),
        ("![a](images/a.png)", 'src="images/a.png"'),
        ("## C4.5 & Weka's `J48`", '<h2 id="c45--wekas-j48">'),
        ("| a |\n|---|\n| 8 × 2 |", "<td>8 × 2</td>"),
        ("```\n[a](b.md) < 1\n```", "<pre><code>[a](b.md) &lt; 1"),
        ("# Cuts & gain", "<title>Cuts &amp; gain</title>"),
    ],
)
def test_markdown_is_converted_to_html(tmp_path, markdown, html):
    assert html in build_pages(tmp_path, page=markdown)["page"]


def test_deleting_a_markdown_page_removes_its_html_page(tmp_path):
    build_pages(tmp_path, index="# No list yet", old="# Old")
    (tmp_path / "old.md").unlink()
    assert list(build_pages(tmp_path)) == ["index"]


def build_distribution(distribution_type, source_directory):
    code = f"from setuptools import build_meta; build_meta.build_{distribution_type}('dist')"
    subprocess.run([sys.executable, "-c", code], cwd=source_directory, check=True)
    (archive_path,) = (source_directory / "dist").iterdir()
    return archive_path


@pytest.mark.slow
def test_a_wheel_built_from_the_sdist_is_complete(qapp, tmp_path):
    pytest.importorskip("setuptools", minversion="77")
    source_directory = tmp_path / "source"
    ignore_artifacts = shutil.ignore_patterns(
        ".*", "__pycache__", "*.egg-info", "build", "dist", "*venv"
    )
    shutil.copytree(PROJECT_ROOT, source_directory, ignore=ignore_artifacts)
    (source_directory / "doc" / "index.md").write_text("## Widgets\n\n- [Any](install.md)")
    (source_directory / "doc" / "images").mkdir(exist_ok=True)
    (source_directory / "doc" / "images" / "any.png").touch()
    (source_directory / "orangecontrib" / "infogain" / "examples" / "any.ows").touch()

    with tarfile.open(build_distribution("sdist", source_directory)) as sdist:
        sdist.extractall(tmp_path / "sdist", filter="data")
    (unpacked,) = (tmp_path / "sdist").iterdir()
    with zipfile.ZipFile(build_distribution("wheel", unpacked)) as wheel:
        wheel.extractall(tmp_path / "site")

    def list_files(directory):
        return {path.relative_to(directory) for path in directory.rglob("*") if path.is_file()}

    installed = tmp_path / "site" / "orangecontrib" / "infogain"
    assert list(installed.parent.iterdir()) == [installed]
    assert list_files(installed) >= list_files(source_directory / "orangecontrib" / "infogain")
    assert list_files(installed / "doc" / "images") == list_files(
        source_directory / "doc" / "images"
    )
    assert list_files(installed / "widgets" / "icons") == list_files(source_directory / "icons")

    resources = runpy.run_path(str(installed / "widgets" / "resources.py"))
    assert (installed / "widgets" / resources["get_icon_path"]("Category")).is_file()
    assert resolve_help_page(resources["get_help_index_path"](), "Any").is_file()
