"""Tests of kernel compilation, the on-disk kernel cache and the thread pools."""

import os
import re
import shutil
import subprocess
import sys
import textwrap
import time
import weakref
from functools import partial

import numpy as np
import pytest

from orangecontrib.infogain.core.runtime import kernel_cache, kernels
from orangecontrib.infogain.core.runtime.parallel import (
    WorkSharingPool,
    ignore_progress,
    map_parallel,
)

KERNEL_MODULE_SOURCE = """
    from orangecontrib.infogain.core.runtime.kernels import Kernel

    @Kernel
    def double(x):
        return 2 * x
"""
KERNEL_CALL_SOURCE = (
    "import loop; print(loop.double(21, job_size=10**6), loop.double._compiled is not None)"
)


def run_kernel_script(directory, setup_code=""):
    """Run `setup_code` and call the kernel in a subprocess. Return stdout, or stderr if empty."""
    module_path = directory / "loop.py"
    if not module_path.exists():
        module_path.write_text(textwrap.dedent(KERNEL_MODULE_SOURCE))
    process = subprocess.run(
        [sys.executable, "-c", setup_code + KERNEL_CALL_SOURCE],
        cwd=directory,
        capture_output=True,
        text=True,
    )
    return process.stdout.strip() or process.stderr


@pytest.fixture
def cache_root(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.slow
def test_truncated_cache_file_is_rebuilt(tmp_path, cache_root):
    assert run_kernel_script(tmp_path) == "42 True"
    for pattern in ("*.nbc", "*.nbi"):
        (cache_file,) = cache_root.rglob(pattern)
        cache_file.write_bytes(cache_file.read_bytes()[:40])
        assert run_kernel_script(tmp_path) == "42 True"
        assert cache_file.stat().st_size > 40


@pytest.mark.slow
def test_zeroed_object_code_is_recompiled_instead_of_executed(cache_root):
    """The corrupt files still unpickle, so without checksums this is a segmentation fault."""
    script = (
        "from Orange.data import Table\n"
        "from orangecontrib.infogain import rank\n"
        "from orangecontrib.infogain.core.runtime import kernels\n"
        "kernels.force_compilation()\n"
        "print(rank(Table('iris')).to_text())"
    )
    command = [sys.executable, "-X", "utf8", "-c", script]
    expected = subprocess.check_output(command)
    object_files = list(cache_root.rglob("*.nbc"))
    assert object_files
    for path in object_files:
        content = path.read_bytes()
        path.write_bytes(content[:4096] + bytes(4096) + content[8192:])
    assert subprocess.check_output(command) == expected
    assert all(path.read_bytes()[4096:8192] != bytes(4096) for path in object_files)


@pytest.mark.slow
def test_only_a_cache_with_matching_checksums_is_loaded(tmp_path, cache_root):
    script = (
        "import loop\n"
        "loop.double(1, job_size=10**6)\n"
        "print(len(loop.double._compiled.stats.cache_hits))\n"
    )

    def count_cache_hits():
        return int(run_kernel_script(tmp_path, script).splitlines()[0])

    assert [count_cache_hits(), count_cache_hits()] == [0, 1]
    (checksum_file,) = cache_root.rglob("checksums")
    checksum_file.unlink()
    assert [count_cache_hits(), count_cache_hits()] == [0, 1]


@pytest.mark.slow
def test_kernels_are_interpreted_when_jit_is_disabled(tmp_path, cache_root, monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    assert run_kernel_script(tmp_path) == "42 True"
    assert not cache_root.exists()


@pytest.mark.parametrize(("value", "expected"), [("1", True), ("0", False), ("", False)])
def test_nothing_is_precompiled_when_jit_is_disabled(tmp_path, monkeypatch, value, expected):
    monkeypatch.setattr(kernel_cache, "get_cache_directory", lambda: tmp_path)
    monkeypatch.setenv("NUMBA_DISABLE_JIT", value)
    assert kernel_cache.is_complete() == expected


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_thread_count_follows_cpu_affinity():
    script = (
        "import os\n"
        "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n"
        "from orangecontrib.infogain.core.runtime.parallel import N_THREADS\n"
        "print(N_THREADS)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "1"


@pytest.mark.slow
def test_kernel_compiles_when_cache_is_not_writable(tmp_path, cache_root):
    # A file at the directory's path blocks the root user too, which permissions would not.
    cache_root.write_text("")
    assert run_kernel_script(tmp_path) == "42 True"
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.slow
def test_editing_a_dependency_invalidates_and_replaces_the_cache(tmp_path, cache_root):
    package = tmp_path / "orangecontrib" / "infogain"
    shutil.copytree(
        kernel_cache._PACKAGE_DIRECTORY / "core" / "runtime", package / "core" / "runtime"
    )
    (package / "__init__.py").write_text("")
    (package / "arff").mkdir()
    (tmp_path / "loop.py").write_text(
        textwrap.dedent(KERNEL_MODULE_SOURCE).replace("2 * x", "FACTOR * x")
        + "from orangecontrib.infogain.arff.constants import FACTOR"
    )
    for factor in (2, 10):
        (package / "arff" / "constants.py").write_text(f"FACTOR = {factor}")
        setup_code = f"import orangecontrib; orangecontrib.__path__ = [{str(package.parent)!r}];"
        assert run_kernel_script(tmp_path, setup_code) == f"{21 * factor} True"
        assert len(list(cache_root.rglob("*.nbc"))) == 1


@pytest.mark.slow
def test_each_signature_is_compiled_under_the_file_lock(tmp_path, cache_root):
    script = (
        "import filelock, loop; from orangecontrib.infogain.core.runtime import compiler\n"
        "locks = []\n"
        "compiler.FileLock = lambda *a, **k: locks.append(a) or filelock.FileLock(*a, **k)\n"
        "print(loop.double(2, job_size=10**6), loop.double(0.25, job_size=10**6), len(locks))\n"
    )
    assert run_kernel_script(tmp_path, script).splitlines() == ["4 0.5 2", "42 True"]


@pytest.mark.slow
def test_medium_dataset_does_not_import_numba_when_cache_is_empty(tmp_path, cache_root):
    script = (
        "import sys; from Orange.data import Table; from orangecontrib.infogain import *\n"
        "from orangecontrib.infogain.core.runtime import kernels\n"
        "kernels.MAX_INTERPRETED_SECONDS = 1e9; data = Table('heart_disease'); rank(data)\n"
        "for preset in ('id3', 'compact'): ID3Learner(preset)(data)(data)\n"
        "print('numba' in sys.modules)\n"
    )
    assert run_kernel_script(tmp_path, script).splitlines()[0] == "False"


@pytest.mark.slow
def test_precompilation_compiles_every_kernel():
    script = (
        "import importlib, pkgutil, orangecontrib.infogain.core as core\n"
        "from orangecontrib.infogain.cli.precompile import compile_all_kernels, kernels\n"
        "for module in pkgutil.walk_packages(core.__path__, core.__name__ + '.'):\n"
        "    importlib.import_module(module.name)\n"
        "compile_all_kernels()\n"
        "print([k.name for k in kernels.kernel_registry if k._compiled is None])"
    )
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert process.stdout.strip() == "[]", process.stderr


def test_repeated_job_is_compiled_at_a_smaller_size(monkeypatch):
    monkeypatch.setattr(kernels, "kernel_registry", [])
    monkeypatch.setattr(kernels, "MAX_INTERPRETED_JOB_SIZE", 50_000)
    kernel = kernels.Kernel(ignore_progress)
    with kernels.repeat_jobs(10):
        assert not kernel._should_interpret(20_000)
    assert kernel._should_interpret(20_000)


def test_kernels_are_defined_only_in_hashed_source_directories():
    kernel_directories = {
        path.relative_to(kernel_cache._PACKAGE_DIRECTORY).parts[0]
        for path in kernel_cache._PACKAGE_DIRECTORY.rglob("*.py")
        if re.search(
            "^@(Kernel|LargeKernel|jitable|jitable_inline)", path.read_text("utf-8"), re.MULTILINE
        )
    }
    assert kernel_directories == set(kernel_cache.SOURCE_DIRECTORIES)


@pytest.mark.slow
def test_small_dataset_does_not_import_numba():
    script = (
        "import sys; from tests.support import load_weather; from orangecontrib.infogain import *\n"
        "from orangecontrib.infogain.core.runtime import kernels\n"
        "kernels.MAX_INTERPRETED_SECONDS = 9\n"
        "data = load_weather(); chance_test(data); mutual_information(data)\n"
        "learner = ID3Learner(); learner(data)(data); learner.cross_validate(data)\n"
        "print('numba' in sys.modules)"
    )
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert process.stdout.strip() == "False", process.stderr


def test_map_parallel_preserves_order_and_supports_nesting_and_cancellation():
    sums = map_parallel(lambda n: sum(map_parallel(abs, range(n))), range(20))
    assert sums == [n * (n - 1) // 2 for n in range(20)]

    def cancel_job(_fraction):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        map_parallel(abs, range(100), cancel_job)


def test_work_sharing_pool_runs_all_subtasks_and_propagates_errors():
    def split_recursively(pool, results, size, _progress):
        results.append(1 / size)
        if size > 1:
            for half in (size // 2, size - size // 2):
                pool.submit(partial(split_recursively, pool, results, half))

    pool = WorkSharingPool()
    results = []
    pool.run(partial(split_recursively, pool, results, 64), ignore_progress)
    assert len(results) == 127

    pool = WorkSharingPool()
    with pytest.raises(ZeroDivisionError):
        pool.run(
            lambda _: pool.submit(partial(split_recursively, pool, results, 0)), ignore_progress
        )


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
# Forking while the pool's threads run is the case under test.
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded:DeprecationWarning")
def test_forked_child_releases_references_to_finished_tasks():
    map_parallel(time.sleep, [0.01] * 8)
    child_pid = os.fork()
    if not child_pid:
        table = np.zeros(3)
        table_reference = weakref.ref(table)
        map_parallel(len, [table, table])
        map_parallel(lambda _item, table=table: len(table), range(4))
        del table
        time.sleep(0.2)
        os._exit(table_reference() is not None)
    _, wait_status = os.waitpid(child_pid, 0)
    assert wait_status == 0
