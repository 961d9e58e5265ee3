"""run.py: installing uv, selecting a Python, installing the project and Qt's system libraries."""

import ast
import os
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import requires
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import run

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="relies on Linux's conventions")
CURRENT_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"


class CommandRecorder:
    """Stub for `run_setup_command`. A command fails if it contains one of `failing_texts`."""

    def __init__(self):
        self.commands = []
        self.failing_texts = []

    def __call__(self, command, environment=None):
        self.commands.append(" ".join(command))
        return not any(text in self.commands[-1] for text in self.failing_texts)


@pytest.fixture
def recorder(monkeypatch, tmp_path):
    """Point run.py at an empty project, and record its setup commands instead of running them."""
    (tmp_path / run.CONSTRAINTS_FILE).write_text("uvloop==9.9\nuv==1.2.3\n")
    recorder = CommandRecorder()
    monkeypatch.setattr(run, "ROOT", tmp_path)
    monkeypatch.setattr(run, "VENV", tmp_path / ".venv")
    monkeypatch.setattr(run, "UV_VENV", tmp_path / ".uv")
    monkeypatch.setattr(run, "run_setup_command", recorder)
    run.VENV.mkdir()
    return recorder


def create_empty_venv(directory):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", directory], check=True)


def test_script_has_only_python_3_8_syntax():
    module = ast.parse(Path(run.__file__).read_text("utf-8"), feature_version=(3, 8))
    imports = [node for node in module.body if isinstance(node, ast.ImportFrom)]
    assert "annotations" in [node.names[0].name for node in imports]


def test_constraints_pin_every_requirement_and_name_no_index():
    lines = (run.ROOT / run.CONSTRAINTS_FILE).read_text("utf-8").splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    assert all(str(pin.specifier).startswith("==") for pin in pins)
    assert not [line for line in lines if "://" in line]
    required = {canonicalize_name(Requirement(text).name) for text in requires("Orange3-InfoGain")}
    assert required <= {pin.name for pin in pins}


def test_missing_uv_is_installed_at_its_pinned_version(recorder, monkeypatch):
    monkeypatch.setattr(run, "find_spec", lambda _name: True)
    run.ensure_uv()
    create_command, install_command = recorder.commands
    assert create_command == f"{sys.executable} -m venv --clear {run.UV_VENV}"
    assert install_command.endswith(" uv==1.2.3")


@pytest.mark.parametrize(
    ("uv_output", "python_output", "is_reinstalled"),
    [
        ("uv 1.2.3 (x86_64)", "Python 3.15.1", False),
        ("uv 1.2.2 (x86_64)", "Python 3.15.1", True),
        ("uv 1.2.3 (x86_64)", "", True),
    ],
)
def test_uv_is_reinstalled_only_if_outdated_or_broken(
    recorder, monkeypatch, uv_output, python_output, is_reinstalled
):
    outputs = {"uv": uv_output, "python": python_output}
    monkeypatch.setattr(run, "find_spec", lambda _name: True)
    monkeypatch.setattr(run, "read_output", lambda command: outputs[Path(command[0]).stem])
    run.ensure_uv()
    assert bool(recorder.commands) == is_reinstalled


def test_missing_venv_module_is_reported_with_the_apt_command(recorder, monkeypatch):
    monkeypatch.setattr(run, "find_spec", lambda _name: None)
    monkeypatch.setattr(run, "can_use_apt", lambda: False)
    with pytest.raises(SystemExit, match=r"sudo apt-get satisfy python3\.\d+-venv"):
        run.ensure_uv()


def test_pip_options_follow_pips_precedence(monkeypatch, tmp_path):
    config_file = tmp_path / "pip.conf"
    config_file.write_text(
        "[install]\nindex-url = file:///install\ntrusted-host = install\n"
        "[global]\nindex-url = file:///global\nfind-links =\n  /a\n  /b\n"
        "[download]\nindex-url = file:///download\n"
    )
    for name in ("PIP_INDEX_URL", "PIP_FIND_LINKS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PIP_CONFIG_FILE", str(config_file))
    monkeypatch.setenv("PIP_TRUSTED_HOST", "localhost")
    monkeypatch.setattr(run, "get_executable", lambda _venv, _name: sys.executable)
    options = run.read_pip_options()
    assert options["index-url"] == "file:///install"
    assert options["trusted-host"] == "localhost"
    assert options["find-links"] == "/a\n/b"


def test_pip_options_become_uv_variables_unless_already_set(monkeypatch):
    monkeypatch.setattr(os, "environ", {"UV_DEFAULT_INDEX": "file:///user"})
    options = {
        "index-url": "file:///pip",
        "extra-index-url": "file:///a\nfile:///b",
        "find-links": "/a\n/b",
        "cert": "/my  files/ca.pem",
        "proxy": "",
    }
    assert run.build_uv_environment(options) == {
        "UV_DEFAULT_INDEX": "file:///user",
        "UV_EXTRA_INDEX_URL": "file:///a file:///b",
        "UV_FIND_LINKS": "/a,/b",
        "SSL_CERT_FILE": "/my  files/ca.pem",
        "UV_SYSTEM_CERTS": "1",
        "UV_COMPILE_BYTECODE": "1",
        "UV_INDEX_STRATEGY": "unsafe-best-match",
    }


def test_pyenv_versions_are_searched_after_the_users_path(monkeypatch, tmp_path):
    bin_directory = tmp_path / "versions" / "3.15.1" / "bin"
    bin_directory.mkdir(parents=True)
    monkeypatch.setenv("PYENV_ROOT", str(tmp_path))
    monkeypatch.setenv("PATH", "shims")
    assert run.build_uv_environment({})["PATH"] == f"shims{os.pathsep}{bin_directory}"


def get_requested_versions(recorder):
    return [command.partition("cpython-")[2][:4] for command in recorder.commands]


@pytest.mark.parametrize(
    ("unavailable", "expected"), [([], ["3.14"]), (["cpython-3.14"], ["3.14", "3.15"])]
)
def test_fallback_python_is_used_only_without_the_default(
    recorder, monkeypatch, unavailable, expected
):
    recorder.failing_texts = unavailable
    monkeypatch.setattr(run, "has_cpp_compiler", lambda: True)
    run.ensure_venv({})
    assert get_requested_versions(recorder) == expected


@pytest.mark.parametrize(
    ("has_compiler", "expected"), [(False, ["3.14"]), (True, ["3.14", "3.15"])]
)
def test_missing_python_is_reported_with_install_instructions(
    recorder, monkeypatch, has_compiler, expected
):
    recorder.failing_texts = ["cpython"]
    monkeypatch.setattr(run, "has_cpp_compiler", lambda: has_compiler)
    with pytest.raises(SystemExit, match=r"Python 3\.14 was not found.*Install it from"):
        run.ensure_venv({})
    assert get_requested_versions(recorder) == expected


def test_installed_python_is_preferred_to_a_download(recorder, monkeypatch):
    monkeypatch.setattr(run, "read_output", lambda _command, _environment: "/found/python")
    assert run.create_venv("3.14", {})
    (command,) = recorder.commands
    assert "--python /found/python " in command
    assert "--managed-python" not in command


@pytest.mark.skipif(not run.UV_VENV.exists(), reason="run.py has not installed uv")
@pytest.mark.parametrize("platform", ["linux", "win32"])
def test_missing_python_is_requested_by_a_name_that_uv_can_download(
    recorder, monkeypatch, platform
):
    uv = run.get_executable(Path(run.__file__).parent / ".uv", "uv")
    with monkeypatch.context() as patch:
        patch.setattr(run, "sys", SimpleNamespace(platform=platform))
        run.create_venv(run.PYTHON_VERSION, {})
    request = recorder.commands[0].partition("--python ")[2].split()[0]
    command = [uv, "python", "list", "--offline", "--only-downloads", "--all-platforms", request]
    environment = {**os.environ, "UV_PYTHON_DOWNLOADS": "automatic"}
    downloads = subprocess.check_output(command, env=environment, text=True)
    assert downloads.startswith(f"cpython-{run.PYTHON_VERSION}.")


def test_venv_is_recreated_only_for_another_python_version(recorder, monkeypatch):
    create_empty_venv(run.VENV)
    monkeypatch.setattr(run, "PYTHON_VERSION", CURRENT_VERSION)
    run.ensure_venv({})
    assert recorder.commands == []
    monkeypatch.setattr(run, "PYTHON_VERSION", "3.99")
    run.ensure_venv({})
    assert get_requested_versions(recorder) == ["3.99"]


def test_fallback_venv_is_usable_only_after_opentsne_was_built(recorder, monkeypatch):
    create_empty_venv(run.VENV)
    monkeypatch.setattr(run, "PYTHON_VERSION", "3.99")
    monkeypatch.setattr(run, "FALLBACK_PYTHON_VERSION", CURRENT_VERSION)
    assert not run.is_venv_usable()
    site_packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(run.VENV)}))
    (site_packages / "openTSNE.py").touch()
    assert run.is_venv_usable()


def test_project_is_rebuilt_when_its_help_pages_are_missing(recorder):
    run.install_project("qt", {})
    (run.ROOT / "doc").mkdir()
    (run.ROOT / "doc" / "index.html").touch()
    run.install_project("qt", {})
    assert ["--reinstall-package" in command for command in recorder.commands] == [True, False]
    assert all("--constraints constraints.txt" in command for command in recorder.commands)


def test_failed_install_exits(recorder):
    recorder.failing_texts = ["pip install"]
    with pytest.raises(SystemExit, match="Installing failed"):
        run.install_project("qt", {})


@pytest.fixture
def minimal_debian(monkeypatch, tmp_path):
    monkeypatch.setattr(run, "QT_LIBRARIES", {"libabsent.so.1": "libabsent1"})
    monkeypatch.setattr(run, "FONT_DIRECTORIES", [tmp_path])
    monkeypatch.setattr(shutil, "which", {"apt-get": "/usr/bin/apt-get"}.get)


@linux_only
def test_root_installs_missing_system_packages(recorder, minimal_debian, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    run.ensure_system_packages()
    assert recorder.commands[-1].endswith("libabsent1 fonts-dejavu-core")


@linux_only
def test_non_root_users_are_shown_the_apt_command(recorder, minimal_debian, monkeypatch, capsys):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    run.ensure_system_packages()
    assert "sudo apt-get satisfy libabsent1 fonts-dejavu-core" in capsys.readouterr().err
    assert recorder.commands == []
