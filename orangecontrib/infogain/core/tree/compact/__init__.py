"""The Compact method: minimum description length (MDL) tree search.

A split is kept only if it saves more bits than it takes to encode. The stages are:

- `screening` preselects the columns of a wide dataset.
- `columns` bins the columns, and `targets` encodes the target.
- `min_leaf` sets the default minimum leaf weight.
- `description_length` defines the cost of rows and splits.
- `nodes` defines the arrays of nodes and splits.
- `histogram` and `splitting` find the best split between the bins of each column.
- `partition` finds the exact threshold, and divides a node's rows.
- `scanner` runs those kernels for many nodes at once.
- `lookahead` finds pairs of interacting splits.
- `search` builds a graph with several candidate splits per node.
- `frontier` finds the cheapest tree of each size in that graph.
- `ranking_loss` chooses among its small trees by AUC.
- `decoding` and `size_path` convert those to `Tree` objects.
- `duplicates` fits the small trees of a dataset with duplicate rows.

`grower` is the entry point.
"""
