"""The command-line interface, and the launcher of Orange's canvas."""
