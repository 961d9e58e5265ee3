"""Export of a tree in Graphviz's DOT language."""

import re

from ..formatting.values import format_class_label, format_count, format_percent, truncate_middle
from .rules import RuleExtractor

#: Graphviz rejects a label of over 16,384 bytes, and a node or an edge that is far too wide.
_MAX_LINE_LENGTH = 500
#: XML forbids most of these characters, so Graphviz's SVG output would be invalid.
_UNPRINTABLE_PATTERN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def to_dot(extractor: RuleExtractor, target_class: int | None = None) -> str:
    """Return the DOT source of `extractor.tree`, with the rates of `target_class` if given."""
    tree = extractor.tree
    lines = [
        "digraph tree {",
        '  node [shape=box, style=rounded, fontname="Helvetica"];',
        '  edge [fontname="Helvetica"];',
    ]
    for node in tree.preorder.tolist():
        rows_text = format_count(tree.row_counts[node], "row")
        if tree.is_leaf[node]:
            title = extractor.format_prediction(node)
            if target_class is not None and tree.weight[node] > 0:
                rate = format_percent(tree.get_class_counts(node)[target_class] / tree.weight[node])
                title = f"{rate} {format_class_label(extractor.target, target_class)}"
            elif not extractor.is_regression:
                correct_text = extractor.format_class_weight(node, tree.n_correct[node])
                rows_text = f"{correct_text} of {rows_text}"
            style = ', style="rounded,filled", fillcolor="#e8eef4"'
        else:
            title = extractor.attributes[tree.splits.feature[node]].name
            style = ""
        name_lines = [extractor.segment_names[node]] if node in extractor.segment_names else []
        lines.append(f"  n{node} [label={_quote_label(*name_lines, title, rows_text)}{style}];")
        if node:
            edge_label = _quote_label(extractor.format_edge_label(node))
            lines.append(f"  n{tree.parent[node]} -> n{node} [label={edge_label}];")
    return "\n".join([*lines, "}", ""])


def _quote_label(*lines: str) -> str:
    """Return `lines` as one truncated, escaped and quoted DOT string."""
    text = "\n".join(truncate_middle(line, _MAX_LINE_LENGTH) for line in lines)
    text = _UNPRINTABLE_PATTERN.sub("\ufffd", re.sub("\r\n?", "\n", text))
    # Graphviz interprets backslashes and HTML entities even inside quotes.
    for character, escaped in (("\\", "\\\\"), ('"', '\\"'), ("&", "&amp;"), ("\n", "\\n")):
        text = text.replace(character, escaped)
    return f'"{text}"'
