"""Decision tree fitting, pruning, editing and prediction.

`greedy` grows a tree one split at a time. `compact` searches for the tree with the minimum
description length.
"""
