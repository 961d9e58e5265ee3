"""The difference in a rate or mean between two sets of rows, which are called sides.

- `decomposition` divides the difference among segments, into mix and rate effects.
- `moments` holds the sums from which `significance` computes its tests.
- `encoding` bins the columns for the tree search, and converts its splits back.
- `targets` constructs the targets of that search.
- `pruning` keeps the splits that are significant and large enough to report.
- `periods` divides dates into calendar periods.

Side 0 is "before" and side 1 is "after". A rate is the mean of a target that is 0 or 1.
"""
