"""Imports point one way, with no cycle between modules or packages, even for types."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import orangecontrib.infogain

PACKAGE = orangecontrib.infogain.__name__
ROOT = Path(orangecontrib.infogain.__file__).parent
QT_PACKAGES = ("AnyQt", "PyQt", "orangewidget", "orangecanvas", "Orange.widgets")
#: A package may import only from its own layer and the layers before it.
LAYERS = [
    ["core"],
    ["formatting"],
    ["data"],
    ["sql"],
    ["sources"],
    ["models"],
    ["evaluation"],
    ["contacts"],
    ["ranking", "pairs", "tree", "drivers", "change"],
    ["explain", "export", "exercises"],
    ["arff", "examples"],
    ["widgets"],
    ["cli"],  # It opens the canvas, and prints exercises with the widgets' PDF renderer.
]


def get_module_name(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ".".join([PACKAGE, *parts]).removesuffix(".__init__")


MODULE_PATHS = {get_module_name(path): path for path in ROOT.rglob("*.py")}


def get_package_name(module):
    return ".".join([PACKAGE, *MODULE_PATHS[module].relative_to(ROOT).parent.parts])


def find_imports(module):
    """Yield every module that `module` imports, in functions and under TYPE_CHECKING too."""
    for node in ast.walk(ast.parse(MODULE_PATHS[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent = resolve_name("." * node.level + (node.module or ""), get_package_name(module))
            for alias in node.names:
                name = f"{parent}.{alias.name}"
                yield name if name in MODULE_PATHS or parent not in MODULE_PATHS else parent


@pytest.fixture(scope="module")
def imports():
    """The (importer, imported) pairs of the whole package."""
    return [(module, name) for module in MODULE_PATHS for name in find_imports(module)]


@pytest.fixture(scope="module")
def internal_imports(imports):
    pairs = [(module, name) for module, name in imports if name in MODULE_PATHS]
    assert len(pairs) > 1000
    return pairs


@pytest.mark.parametrize("get_node", [str, get_package_name], ids=["modules", "packages"])
def test_there_is_no_import_cycle(internal_imports, get_node):
    graph = defaultdict(set)
    for module, imported in internal_imports:
        if get_node(module) != get_node(imported):
            graph[get_node(module)].add(get_node(imported))
    assert set(TopologicalSorter(graph).static_order()) >= set(graph)  # A cycle raises CycleError.


def test_no_package_imports_from_a_later_layer(internal_imports):
    layer_indices = {name: index for index, layer in enumerate(LAYERS) for name in layer}

    def get_layer_index(module):
        parts = get_package_name(module).removeprefix(PACKAGE).split(".")
        return layer_indices[parts[1]] if len(parts) > 1 else len(LAYERS)

    violations = [
        (module, imported)
        for module, imported in internal_imports
        if get_layer_index(imported) > get_layer_index(module)
    ]
    assert violations == []


def test_the_core_does_not_import_orange(imports):
    core_imports = {name for module, name in imports if module.startswith(f"{PACKAGE}.core")}
    assert "numpy" in core_imports
    assert [name for name in core_imports if name.startswith(("Orange", *QT_PACKAGES))] == []


def test_core_trees_and_pairs_do_not_import_the_ranker(internal_imports):
    violations = [
        (module, imported)
        for module, imported in internal_imports
        if module.startswith((f"{PACKAGE}.core.tree", f"{PACKAGE}.core.pairs"))
        and imported.startswith(f"{PACKAGE}.core.ranking")
    ]
    assert violations == []


def test_only_the_widgets_and_the_launcher_import_qt(imports):
    qt_users = {
        module
        for module, name in imports
        if name.startswith((*QT_PACKAGES, f"{PACKAGE}.widgets"))
        and not module.startswith(f"{PACKAGE}.widgets")
    }
    assert qt_users == {f"{PACKAGE}.cli.launch"}


def test_ranking_fitting_and_evaluation_do_not_import_sources(internal_imports):
    modules = ("ranking.", "evaluation.", "tree.learner", "tree.estimator", "tree.fit_result")
    violations = [
        (module, imported)
        for module, imported in internal_imports
        if module.startswith(tuple(f"{PACKAGE}.{name}" for name in modules))
        and imported.startswith(f"{PACKAGE}.sources")
    ]
    assert violations == []
