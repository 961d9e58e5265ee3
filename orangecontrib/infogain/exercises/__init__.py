"""Generate homework: a different small dataset for each student, with the answers."""
