#!/usr/bin/env python3
"""Installs Orange and the add-on into .venv beside this file, and runs them.

python3 run.py              open Orange on an example workflow
python3 run.py ARGS         run `python -m orangecontrib.infogain ARGS`
python3 run.py test [ARGS]  run the tests; ARGS go to pytest
python3 run.py uv ARGS      run the pinned uv with pip's index and certificate settings

This file runs on Python 3.8 or later, because it selects the project's Python itself.
"""

from __future__ import annotations

import ast
import ctypes
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
#: uv has its own virtual environment, because it deletes and recreates VENV.
UV_VENV = ROOT / ".uv"
#: Relative to ROOT: uv splits the values of --constraints and --build-constraints at spaces.
CONSTRAINTS_FILE = "constraints.txt"

PYTHON_VERSION = (ROOT / ".python-version").read_text(encoding="utf-8").strip()
#: Orange's dependency openTSNE has no wheel for this version, so it needs a C++ compiler.
FALLBACK_PYTHON_VERSION = "3.15"

#: uv does not read pip's configuration. These are the equivalents of pip's options.
UV_VARIABLES_BY_PIP_OPTION = {
    "index-url": ["UV_DEFAULT_INDEX"],
    "extra-index-url": ["UV_EXTRA_INDEX_URL"],
    "find-links": ["UV_FIND_LINKS"],
    "trusted-host": ["UV_INSECURE_HOST"],
    "cert": ["SSL_CERT_FILE"],
    "client-cert": ["SSL_CLIENT_CERT"],
    "proxy": ["HTTP_PROXY", "HTTPS_PROXY"],
}

#: The shared libraries that Qt's Linux wheels load, and the Debian or Ubuntu package of each.
QT_LIBRARIES = {
    "libGL.so.1": "libgl1",
    "libEGL.so.1": "libegl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libgssapi_krb5.so.2": "libgssapi-krb5-2",
    # For a window on X11.
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
    # For WebEngine, which shows reports.
    "libnss3.so": "libnss3",
    "libasound.so.2": "libasound2t64 | libasound2",
    "libgbm.so.1": "libgbm1",
    "libudev.so.1": "libudev1",
    "libXcomposite.so.1": "libxcomposite1",
    "libXdamage.so.1": "libxdamage1",
    "libXfixes.so.3": "libxfixes3",
    "libXrandr.so.2": "libxrandr2",
    "libXtst.so.6": "libxtst6",
    "libxkbfile.so.1": "libxkbfile1",
}
FONT_DIRECTORIES = (
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "~/.local/share/fonts",
    "~/.fonts",
)


def main(arguments: list[str]) -> int:
    ensure_uv()
    uv_environment = build_uv_environment(read_pip_options())
    if arguments[:1] == ["uv"]:
        return subprocess.call([get_executable(UV_VENV, "uv"), *arguments[1:]], env=uv_environment)
    is_test_run = arguments[:1] == ["test"]
    ensure_venv(uv_environment)
    install_project("qt,test" if is_test_run else "qt", uv_environment)
    if sys.platform == "linux":
        ensure_system_packages()
    python = get_executable(VENV, "python")
    if not run_setup_command([python, "-m", "orangecontrib.infogain", "compile"]):
        sys.exit("The add-on failed to start; the cause is above.")
    if is_test_run:
        return subprocess.call(
            [python, "-m", "pytest", "-n", "2", *arguments[1:]],
            cwd=ROOT,
            env={**os.environ, "QT_QPA_PLATFORM": "offscreen"},
        )
    return subprocess.call([python, "-m", "orangecontrib.infogain", *arguments])


def get_executable(venv: Path, name: str) -> str:
    return str(venv / (f"Scripts/{name}.exe" if sys.platform == "win32" else f"bin/{name}"))


def read_pinned_version(package: str) -> str:
    lines = (ROOT / CONSTRAINTS_FILE).read_text(encoding="utf-8").splitlines()
    return next(line.partition("==")[2] for line in lines if line.startswith(f"{package}=="))


def ensure_uv() -> None:
    """Install the pinned uv into UV_VENV, unless it is there and that environment still works."""
    version = read_pinned_version("uv")
    python = get_executable(UV_VENV, "python")
    installed_version = read_output([get_executable(UV_VENV, "uv"), "--version"]).split()[1:2]
    if installed_version == [version] and read_output([python, "--version"]):
        return
    ensure_venv_module()
    print_status(f"Installing the package installer uv into {UV_VENV}")
    pip_install = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if not (
        run_setup_command([sys.executable, "-m", "venv", "--clear", str(UV_VENV)])
        and run_setup_command([*pip_install, "--only-binary=:all:", f"uv=={version}"])
    ):
        sys.exit("Installing uv failed; the cause is above. Fix it and run this command again.")


def ensure_venv_module() -> None:
    """Debian and Ubuntu package `ensurepip` separately from the interpreter."""
    if find_spec("venv") and find_spec("ensurepip"):
        return
    package = f"python{sys.version_info.major}.{sys.version_info.minor}-venv"
    if not (can_use_apt() and install_apt_packages([package])):
        sys.exit(
            "This Python lacks its venv module. On Debian or Ubuntu, install it with:\n"
            f"    {format_apt_command([package])}"
        )


def read_pip_options() -> dict[str, str]:
    """Return the options that `pip install` takes from configuration files and PIP_* variables."""
    command = [get_executable(UV_VENV, "python"), "-m", "pip", "config", "list"]
    output = read_output(command, {**os.environ, "PYTHONIOENCODING": "utf-8"})
    options = {}
    for section in ("global.", "install.", ":env:."):  # In increasing precedence.
        for line in output.splitlines():
            if line.startswith(section):
                name, _, value = line[len(section) :].partition("=")
                options[name] = ast.literal_eval(value).strip()
    return options


def build_uv_environment(pip_options: Mapping[str, str]) -> dict[str, str]:
    """Return environment variables that make uv use the same indexes and certificates as pip.

    Variables that the user has set take precedence.
    """
    # Like pip, trust the system's certificates and look for a version in every index.
    defaults = {"UV_SYSTEM_CERTS": "1", "UV_INDEX_STRATEGY": "unsafe-best-match"}
    defaults["UV_COMPILE_BYTECODE"] = "1"  # Also like pip. Otherwise the first start is slow.
    for option, variables in UV_VARIABLES_BY_PIP_OPTION.items():
        value = pip_options.get(option, "")
        if value and not option.endswith("cert"):  # A certificate's path may contain spaces.
            value = ("," if option == "find-links" else " ").join(value.split())
        if value:
            defaults.update(dict.fromkeys(variables, value))
    environment = {**defaults, **os.environ}
    if "PYENV_ROOT" in environment:
        # pyenv's shims hide every version that .python-version does not name.
        directories = sorted(Path(environment["PYENV_ROOT"]).glob("versions/*/bin"), reverse=True)
        environment["PATH"] = os.pathsep.join([*os.get_exec_path(), *map(str, directories)])
    return environment


def ensure_venv(uv_environment: Mapping[str, str]) -> None:
    """Create VENV, unless it is usable. uv finds the interpreter or downloads it."""
    if is_venv_usable():
        return
    print_status(f"Creating a Python {PYTHON_VERSION} environment in {VENV}")
    if create_venv(PYTHON_VERSION, uv_environment):
        return
    if has_cpp_compiler():
        print_status(
            f"Python {PYTHON_VERSION} is not available. Trying Python {FALLBACK_PYTHON_VERSION}, "
            "on which one of Orange's libraries has to be compiled."
        )
        if create_venv(FALLBACK_PYTHON_VERSION, uv_environment):
            return
    sys.exit(
        f"Python {PYTHON_VERSION} was not found and could not be downloaded. Install it from "
        'https://www.python.org/downloads/ (on Windows, the "64-bit" installer) or from your '
        "Linux distribution, then run this command again. Your other Python versions can stay.\n"
        f"Python {FALLBACK_PYTHON_VERSION} also works, if a C++ compiler is installed."
    )


def is_venv_usable() -> bool:
    """A fallback environment counts only after openTSNE was built, so a failure is not final."""
    code = (
        "import importlib.util, sys\n"
        "if sys.prefix != sys.base_prefix:\n"
        "    print('%d.%d' % sys.version_info[:2], bool(importlib.util.find_spec('openTSNE')))"
    )
    state = read_output([get_executable(VENV, "python"), "-I", "-c", code]).split()
    return state[:1] == [PYTHON_VERSION] or state == [FALLBACK_PYTHON_VERSION, "True"]


def create_venv(python_version: str, uv_environment: Mapping[str, str]) -> bool:
    # Orange has no wheels for free-threaded builds, nor for 32-bit or Arm builds on Windows.
    platform = "-windows-x86_64-none" if sys.platform == "win32" else ""
    find_command = [get_executable(UV_VENV, "uv"), "python", "find", "--system", "--no-project"]
    find_command.append(f"cpython-{python_version}+gil{platform}")
    interpreter = read_output(find_command, uv_environment)
    if interpreter:
        selection = ["--python", interpreter]
    else:  # No download matches "+gil"; the default download has the GIL.
        selection = ["--managed-python", "--python", f"cpython-{python_version}{platform}"]
    # `uv venv --clear` would refuse a directory that an interrupted run left without pyvenv.cfg.
    shutil.rmtree(VENV, ignore_errors=True)
    return run_uv(["venv", "--quiet", "--clear", *selection, str(VENV)], uv_environment)


def has_cpp_compiler() -> bool:
    if sys.platform == "win32":
        installer = os.path.expandvars("%ProgramFiles(x86)%/Microsoft Visual Studio/Installer")
        component = "Microsoft.VisualStudio.Component.VC.Tools.x86.x64"
        query = ["-products", "*", "-requires", component, "-property", "installationPath"]
        return bool(read_output([f"{installer}/vswhere.exe", *query]))
    if sys.platform == "darwin":  # There, c++ exists even without a compiler, as an installer.
        return bool(read_output(["xcode-select", "--print-path"]))
    return any(shutil.which(name) for name in (os.environ.get("CXX", "c++"), "g++", "clang++"))


def install_project(extras: str, uv_environment: Mapping[str, str]) -> None:
    """Install the pinned versions. If they are installed already, uv needs no network."""
    # uv rebuilds a path on its command line every time, but one in a file only after a change.
    requirements_file = (VENV / "requirements.txt").relative_to(ROOT)
    (ROOT / requirements_file).write_text(f"--editable .[{extras}]\n", encoding="utf-8")
    arguments = ["pip", "install", "--python", str(VENV), "--requirements", str(requirements_file)]
    arguments += ["--constraints", CONSTRAINTS_FILE, "--build-constraints", CONSTRAINTS_FILE]
    if (ROOT / "doc" / "index.html").exists():
        if Path(get_executable(VENV, "orange-canvas")).exists():
            arguments.append("--quiet")
    else:  # The build writes the help pages, so a wheel from uv's cache is not enough.
        arguments += ["--reinstall-package", "Orange3-InfoGain"]
    if not run_uv(arguments, uv_environment):
        sys.exit(
            "Installing failed; the cause is above. Fix it and run this command again. "
            "doc/install.md has other ways to install."
        )


def ensure_system_packages() -> None:
    """Install Qt's missing libraries, or print how. Never fatal: text output does not need Qt."""
    packages = find_missing_debian_packages()
    if not packages or (can_use_apt() and install_apt_packages(packages)):
        return
    print_status(
        "Qt lacks system packages, so Orange's window and the tests may not start. Install them:"
    )
    if shutil.which("apt-get"):
        print_status(f"    {format_apt_command(packages)}")
    elif shutil.which("dnf"):
        capabilities = [f"{library}()(64bit)" for library in find_missing_libraries()]
        print_status(f"    sudo dnf install {shlex.join([*capabilities, 'dejavu-sans-fonts'])}")
    else:
        print_status(f"    whatever provides {', '.join([*find_missing_libraries(), 'a font'])}")


def find_missing_debian_packages() -> list[str]:
    packages = [QT_LIBRARIES[library] for library in find_missing_libraries()]
    return packages if has_font() else [*packages, "fonts-dejavu-core"]


def find_missing_libraries() -> list[str]:
    missing = []
    for library in QT_LIBRARIES:
        try:
            ctypes.CDLL(library)
        except OSError:
            missing.append(library)
    return missing


def has_font() -> bool:
    directories = (Path(os.path.expanduser(directory)) for directory in FONT_DIRECTORIES)
    return any(any(directory.rglob("*.[ot]t[fc]")) for directory in directories)


def can_use_apt() -> bool:
    return sys.platform == "linux" and os.geteuid() == 0 and shutil.which("apt-get") is not None


def install_apt_packages(packages: list[str]) -> bool:
    print_status(f"Installing system packages: {', '.join(packages)}")
    apt_get = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    run_setup_command([*apt_get, "update"])  # One unreachable source need not stop the install.
    # Unlike `install`, `satisfy` accepts "new name | old name".
    return run_setup_command(
        [*apt_get, "satisfy", "--no-install-recommends", "--no-remove", *packages]
    )


def format_apt_command(packages: list[str]) -> str:
    return f"sudo apt-get update && sudo apt-get satisfy {shlex.join(packages)}"


def run_uv(arguments: Sequence[str], uv_environment: Mapping[str, str]) -> bool:
    return run_setup_command([get_executable(UV_VENV, "uv"), *arguments], uv_environment)


def run_setup_command(command: Sequence[str], environment: Mapping[str, str] | None = None) -> bool:
    """Return whether `command` succeeded. Its output goes to stderr: stdout is for results."""
    return subprocess.call(command, cwd=ROOT, env=environment, stdout=sys.stderr) == 0


def read_output(command: Sequence[str], environment: Mapping[str, str] | None = None) -> str:
    """Return the UTF-8 stdout of `command`, or "" if it fails or cannot be started."""
    try:
        process = subprocess.run(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    except OSError:
        return ""
    return process.stdout.strip() if process.returncode == 0 else ""


def print_status(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
