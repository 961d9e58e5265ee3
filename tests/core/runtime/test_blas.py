"""The limit on BLAS threads."""

import subprocess
import sys

OVERLAPPING_USERS_SCRIPT = """
from threadpoolctl import threadpool_info, threadpool_limits
from orangecontrib.infogain.core.runtime.blas import limit_blas_threads

def print_thread_counts():
    print({item["num_threads"] for item in threadpool_info() if item["user_api"] == "blas"})

with threadpool_limits(2, user_api="blas"):
    first, second = limit_blas_threads(), limit_blas_threads()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    print_thread_counts()
    second.__exit__(None, None, None)
    print_thread_counts()
"""


def test_limit_lasts_until_the_last_of_overlapping_users_leaves():
    # The limit is process-wide, and a background job of an earlier test can be a third user.
    output = subprocess.check_output([sys.executable, "-c", OVERLAPPING_USERS_SCRIPT], text=True)
    assert output.split() == ["{1}", "{2}"]
