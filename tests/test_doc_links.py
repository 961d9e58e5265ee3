"""The manual's internal links resolve, and every image file is referenced."""

import re
from pathlib import Path

import pytest

from tools.build_help import slugify_heading

PROJECT_ROOT = Path(__file__).parents[1]
DOC_PAGES = [PROJECT_ROOT / "README.md", *sorted((PROJECT_ROOT / "doc").glob("*.md"))]


def find_links(page):
    """Return (path, anchor) for each project-internal link on `page`."""
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in links]


def find_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {slugify_heading(heading, "-") for heading in headings}


@pytest.mark.parametrize("page", DOC_PAGES, ids=lambda page: page.stem)
def test_internal_links_resolve(page):
    for path, anchor in find_links(page):
        assert path.exists()
        assert not anchor or anchor in find_anchors(path)


def test_every_image_is_referenced():
    linked_paths = {path for page in DOC_PAGES for path, _ in find_links(page)}
    assert set((PROJECT_ROOT / "doc" / "images").resolve().iterdir()) <= linked_paths
