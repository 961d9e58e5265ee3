"""Step-by-step explanations of the results that the core computes.

`document` defines the blocks of an explanation. `feature`, `node` and `pair` build explanations,
and share the calculations in `impurity_steps`. `plain_text` and `latex` render them as text; the
widgets' explanation panel renders them on screen.
"""
