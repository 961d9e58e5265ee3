"""Greedy tree induction, one node at a time.

For each node, `splitting` finds every column's best split, `split_selection` selects one, and
`partition` assigns the rows to the children. `build_loop` is the compiled loop over those stages,
`parallel_builder` allocates its buffers and distributes subtrees among threads, and `grower` is
the entry point.
"""
