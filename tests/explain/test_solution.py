"""Worked solutions of complete trees and rankings, rendered as LaTeX and as PDF."""

import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import batched

import numpy as np
import pytest
from Orange.data import DiscreteVariable, Domain, Table

from orangecontrib.infogain import DataError, ID3Learner, rank
from orangecontrib.infogain.explain.document import Explanation
from orangecontrib.infogain.explain.latex_document import render_latex_document
from orangecontrib.infogain.explain.plain_text import render_plain_text
from orangecontrib.infogain.explain.solution import (
    Document,
    Listing,
    build_ranking_solution,
    build_tree_solution,
)
from orangecontrib.infogain.widgets.common.pdf import render_pdf
from tests.support import load_weather, make_noise_table, make_table

EDGE_CASE_NAMES = [
    "<b>bold</b> &amp;",
    r"\end{document} 50% $x_1^2$ #~",
    "[a]*--`",
    "Zażółć Ærø ệ ș",
    "погода 天気 😀 α≤β",
    "two\nlines\x00\x0c\x7f\u2028",
    "long " * 3000,
]


def fit_and_build_solution(data, preset="id3", progress=lambda _fraction: None, **options):
    fit_result = ID3Learner(preset, **options).fit_tree(data)
    return build_tree_solution(fit_result, fit_result.build_model(""), progress)


def make_edge_case_names_table():
    """Return a random table whose column names and values are `EDGE_CASE_NAMES`."""
    target, *features = (DiscreteVariable(name, EDGE_CASE_NAMES) for name in EDGE_CASE_NAMES)
    n_names = len(EDGE_CASE_NAMES)
    rows = np.random.default_rng(0).integers(n_names, size=(12, n_names)).astype(float)
    return Table.from_numpy(Domain(features, target), rows)


def test_tree_solution_lists_nodes_in_preorder_with_every_candidate_gain():
    sections = fit_and_build_solution(load_weather()).sections
    node_texts = [
        render_plain_text(section)
        for section in sections
        if isinstance(section, Explanation) and section.title.startswith("Node")
    ]
    row_counts = [int(re.search(r"(\d+) row", text)[1]) for text in node_texts]
    assert row_counts == [14, 5, 3, 2, 4, 5, 2, 3]
    gains = [re.findall(r"^Gain = .* = (\S+)$", text, re.MULTILINE) for text in node_texts[:2]]
    # The values published by Quinlan and by Mitchell, rounded to three decimals.
    assert gains == [["0.247", "0.029", "0.152", "0.048"], ["0.971", "0.571", "0.020"]]
    tree_listing, rule_listing = sections[-2:]
    assert "|  humidity = high: no" in tree_listing.lines
    assert len(rule_listing.lines) == 5


def test_ranking_solution_explains_each_feature_then_lists_the_ranking():
    sections = build_ranking_solution(rank(load_weather(), "gain_ratio")).sections
    scores = [render_plain_text(section).split()[-1] for section in sections[2:6]]
    assert scores == ["0.156", "0.019", "0.152", "0.049"]
    ranked_names = [name for _, name, _ in sections[-1].rows]
    assert ranked_names == ["outlook", "humidity", "windy", "temperature"]


def test_progress_is_monotonic():
    fractions = []
    fit_and_build_solution(load_weather(), progress=fractions.append)
    assert fractions == sorted(fractions)
    assert 0.8 < fractions[-1] <= 1


@pytest.mark.slow
def test_too_many_nodes_or_features_raise_data_error():
    data = make_table(np.arange(200.0)[:, None], np.arange(200) % 2, [200])
    with pytest.raises(DataError, match="nodes, and a worked solution holds up to 200"):
        fit_and_build_solution(data, skip_identifiers=False)
    with pytest.raises(DataError, match="201 features"):
        build_ranking_solution(rank(make_noise_table(0, n_rows=4, n_columns=201)))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_latex_document_compiles_with_special_characters(tmp_path):
    code_points = [*range(0x500), *range(0x1E00, 0x2300)]
    sections = [
        *fit_and_build_solution(make_edge_case_names_table()).sections,
        *build_ranking_solution(rank(make_edge_case_names_table(), "chi_squared")).sections,
        Listing(title="Letters", lines=[chr(code_point) * 2 for code_point in code_points]),
        *fit_and_build_solution(Table("iris"), "c45").sections,
    ]
    document = Document(title=EDGE_CASE_NAMES[1], sections=sections)
    (tmp_path / "a.tex").write_text(render_latex_document(document), "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "a.tex"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    assert process.returncode == 0, process.stdout.decode(errors="replace")[-1500:]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler-utils")
def test_pdf_from_a_worker_thread_is_complete_and_escapes_markup(qapp):
    def render_and_extract_text(document):
        with ThreadPoolExecutor(1) as pool:
            pdf = pool.submit(render_pdf, document).result()
        text = subprocess.check_output(["pdftotext", "-layout", "-", "-"], input=pdf).decode()
        return " ".join(text.split())

    text = render_and_extract_text(fit_and_build_solution(load_weather()))
    assert re.findall(r"Node (\d)", text) == list("12345678")
    assert "If outlook is overcast, then play is yes." in text

    text = render_and_extract_text(fit_and_build_solution(make_edge_case_names_table()))
    assert "tree for “<b>bold</b> &amp;”" in text

    lines = [f"line{index}" for index in range(300)]
    sections = [Listing(title="Part", lines=list(batch)) for batch in batched(lines, 30)]
    text = render_and_extract_text(Document(title="", sections=sections))
    assert re.findall(r"line\d+", text) == lines
