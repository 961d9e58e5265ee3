# Sourced by the scripts beside it, from the project's root directory.

apt_get() {
    local as_root=()
    [ "$(id -u)" -eq 0 ] || as_root=(sudo)
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq --no-install-recommends "$@"
}

# Debian's Python only starts run.py. uv finds or downloads the Python that runs the tests.
install_python_and_qt_libraries() {
    apt_get update
    apt_get install python3 python3-venv
    # run.py holds the one list of Qt's libraries and the font.
    local packages
    packages=$(python3 -c \
        'import run; print("xvfb", "xauth", *run.find_missing_debian_packages(), sep=", ")')
    apt_get satisfy "$packages"
}

# Usage: install_pinned VENV EXTRAS
install_pinned() {
    python3 run.py uv pip install --quiet --python "$1" --editable ".[$2]" \
        --constraints constraints.txt --build-constraints constraints.txt
}

# Usage: run_tests VENV [PYTEST_ARGUMENTS]
run_tests() {
    local python=$1/bin/python
    shift
    "$python" -m orangecontrib.infogain compile
    QT_QPA_PLATFORM=offscreen "$python" -m pytest -n 2 "$@"
}
