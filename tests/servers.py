"""Temporary database servers for the tests."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest


@contextmanager
def run_postgres_server():
    """Start PostgreSQL without a TCP listener, and yield the directory of its Unix socket."""
    pg_ctl_paths = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
    if not pg_ctl_paths or os.name == "nt":  # Wine finds the Linux binaries, but cannot run them.
        pytest.skip("Debian's postgresql is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL does not run as root.
    with tempfile.TemporaryDirectory() as directory:
        if user:
            shutil.chown(directory, user)

        def run_pg_ctl(*arguments):
            command = [pg_ctl_paths[-1], "-D", f"{directory}/data", "-s", *arguments]
            subprocess.run(command, user=user, cwd=directory, check=True)

        run_pg_ctl("init", "-o", "-U tester -A trust -E UTF8 --locale=C.UTF-8 --no-sync")
        options = f"-k {directory} -p 5432 -c listen_addresses='' -c fsync=off"
        run_pg_ctl("start", "-l", f"{directory}/log", "-o", options)
        try:
            yield directory
        finally:
            run_pg_ctl("stop", "-m", "immediate")
