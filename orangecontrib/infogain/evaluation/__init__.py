"""Evaluation of learners, shared by scripts, widgets and the command line."""
