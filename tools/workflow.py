"""Writer of annotated Orange workflow (.ows) files that contain no machine-specific paths."""

import base64
import pickle
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from orangewidget.utils.filedialogs import RecentPath

_ADDON_PACKAGE = "orangecontrib.infogain.widgets"
_ADDON_SETTINGS_VERSION = 3
WIDGET_QUALIFIED_NAMES = {
    "File": "Orange.widgets.data.owfile.OWFile",
    "Data Table": "Orange.widgets.data.owtable.OWTable",
    "Naive Bayes": "Orange.widgets.model.ownaivebayes.OWNaiveBayes",
    "Predictions": "Orange.widgets.evaluate.owpredictions.OWPredictions",
    "Test and Score": "Orange.widgets.evaluate.owtestandscore.OWTestAndScore",
    "Info Gain Ranker": f"{_ADDON_PACKAGE}.owinfogainranker.OWInfoGainRanker",
    "ID3 Tree": f"{_ADDON_PACKAGE}.owid3tree.OWID3Tree",
    "Key Drivers": f"{_ADDON_PACKAGE}.owkeydrivers.OWKeyDrivers",
    "Mutual Information": f"{_ADDON_PACKAGE}.owmutualinformation.OWMutualInformation",
    "What Changed": f"{_ADDON_PACKAGE}.owwhatchanged.OWWhatChanged",
    "Data Source": f"{_ADDON_PACKAGE}.owlargedata.OWLargeData",
}

# A setting that a workflow omits takes its most recently used value, unless it is schema_only.
_COMMON_SETTINGS = {"auto_commit": True, "more_options_open": False, "arithmetic_open": True}
_DEFAULT_SETTINGS: dict[str, dict[str, Any]] = {
    "File": {"source": 0},
    "Naive Bayes": {"auto_apply": True},
    # Ten stratified folds. The values are indices into the widget's option lists.
    "Test and Score": {"resampling": 0, "n_folds": 3, "cv_stratified": True, "__version__": 4},
    "Info Gain Ranker": {**_COMMON_SETTINGS, "look_for": "", "measure": "info_gain"},
    # The lessons use ID3, regardless of the widget's default method.
    "ID3 Tree": {**_COMMON_SETTINGS, "look_for": "", "method": "id3", "builder_open": False},
    "Key Drivers": _COMMON_SETTINGS,
    "Mutual Information": _COMMON_SETTINGS,
    "What Changed": _COMMON_SETTINGS,
    "Data Source": {"__version__": 1},
}


class WorkflowNode(NamedTuple):
    """A widget on the canvas. `settings` override the widget's `_DEFAULT_SETTINGS`."""

    widget_name: str
    position: tuple[int, int]
    settings: dict[str, Any] | None = None
    title: str = ""  # Defaults to `widget_name`.


class WorkflowLink(NamedTuple):
    """A link between the nodes whose titles are `source` and `sink`."""

    source: str
    sink: str
    source_channel: str = "Data"
    sink_channel: str = "Data"


class WorkflowAnnotation(NamedTuple):
    """A text annotation. `rectangle` is (x, y, width, height) in canvas coordinates."""

    rectangle: tuple[int, int, int, int]
    html: str
    font_size: int = 14


class Workflow(NamedTuple):
    """The content of one workflow file."""

    title: str
    description: str
    nodes: list[WorkflowNode]
    links: list[WorkflowLink]
    annotations: list[WorkflowAnnotation]


def create_file_node(file_name: str, position: tuple[int, int], title: str = "") -> WorkflowNode:
    """Return a File node that reads `file_name` from the workflow's directory."""
    settings = {"recent_paths": [RecentPath("", "basedir", file_name)]}
    return WorkflowNode(widget_name="File", position=position, settings=settings, title=title)


def create_source_node(
    file_name: str, target_name: str, position: tuple[int, int], title: str
) -> WorkflowNode:
    """Return a Data Source node that reads `file_name` from the workflow's directory."""
    settings = {"location": file_name, "target_name": target_name}
    return WorkflowNode(
        widget_name="Data Source", position=position, settings=settings, title=title
    )


def write_workflow(workflow: Workflow, path: Path) -> None:
    """Write `workflow` to `path` in Orange's XML format."""
    root = Element("scheme", version="2.0", title=workflow.title, description=workflow.description)
    nodes = SubElement(root, "nodes")
    links = SubElement(root, "links")
    annotations = SubElement(root, "annotations")
    properties = SubElement(root, "node_properties")
    node_ids = {}
    for index, node in enumerate(workflow.nodes):
        title = node.title or node.widget_name
        qualified_name = WIDGET_QUALIFIED_NAMES[node.widget_name]
        node_ids[title] = str(index)
        SubElement(
            nodes,
            "node",
            id=node_ids[title],
            name=node.widget_name,
            qualified_name=qualified_name,
            project_name="Orange3-InfoGain"
            if qualified_name.startswith(_ADDON_PACKAGE)
            else "Orange3",
            title=title,
            position=str(node.position),
        )
        if node.widget_name in _DEFAULT_SETTINGS:
            format_name, text = _serialize_settings(node)
            element = SubElement(
                properties, "properties", node_id=node_ids[title], format=format_name
            )
            element.text = text
    for index, link in enumerate(workflow.links):
        SubElement(
            links,
            "link",
            id=str(index),
            source_node_id=node_ids[link.source],
            sink_node_id=node_ids[link.sink],
            source_channel=link.source_channel,
            sink_channel=link.sink_channel,
            enabled="true",
        )
    for index, annotation in enumerate(workflow.annotations):
        font = {"font-family": "Helvetica", "font-size": str(annotation.font_size)}
        rect = str(annotation.rectangle)
        element = SubElement(annotations, "text", font, id=str(index), type="text/html", rect=rect)
        element.text = annotation.html
    indent(root)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _serialize_settings(node: WorkflowNode) -> tuple[str, str]:
    """Return the format name and the serialized text of the settings of `node`."""
    # Without a version, Orange would migrate the settings as if they were very old.
    is_addon_widget = WIDGET_QUALIFIED_NAMES[node.widget_name].startswith(_ADDON_PACKAGE)
    version = _ADDON_SETTINGS_VERSION if is_addon_widget else 1
    settings = {
        "__version__": version,
        **_DEFAULT_SETTINGS[node.widget_name],
        **(node.settings or {}),
    }
    if node.widget_name != "File":
        return "literal", repr(settings)
    # File declares RecentPath safe to unpickle, so Orange shows no security prompt.
    return "pickle", base64.encodebytes(pickle.dumps(settings, protocol=4)).decode()
