"""Converts the Markdown manual to the HTML pages that Orange opens on F1.

The package build runs this script. After editing the manual, run it to update an editable install.
"""

import html
import re
from itertools import takewhile
from pathlib import Path
from urllib.parse import urlsplit
from xml.etree.ElementTree import Element, SubElement

from markdown import Markdown
from markdown.extensions.toc import TocExtension
from markdown.treeprocessors import Treeprocessor

STYLESHEET = """
:root { color-scheme: light dark;
        --text: #1f2328; --page: #ffffff; --shade: #f3f5f7; --rule: #d0d7de; --link: #0b5cad; }
@media (prefers-color-scheme: dark) {
  :root { --text: #e3e7eb; --page: #1b1e22; --shade: #282d33; --rule: #454d56; --link: #79b8ff; }
}
body { max-width: 52rem; margin: 1.5rem auto 4rem; padding: 0 1rem; color: var(--text);
       background: var(--page); font: 1rem/1.55 system-ui, sans-serif; }
h1, h2, h3 { line-height: 1.25; }
h2 { margin-top: 2rem; padding-bottom: 0.2rem; border-bottom: 1px solid var(--rule); }
a { color: var(--link); }
img { max-width: 100%; }
code, pre { background: var(--shade); border-radius: 4px; }
code { padding: 0.1em 0.3em; font: 0.9em ui-monospace, Consolas, monospace; }
pre { padding: 0.8rem; overflow-x: auto; }
pre code { padding: 0; }
table { display: block; overflow-x: auto; border-collapse: collapse; }
th, td { padding: 0.35rem 0.7rem; border: 1px solid var(--rule); text-align: left; }
th { background: var(--shade); }
blockquote { margin-left: 0; padding-left: 1rem; border-left: 4px solid var(--rule); }
"""

# Orange parses the index as XML, so every tag is closed.
PAGE_TEMPLATE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8" />
<meta name="viewport" content="width=device-width, initial-scale=1" />
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<nav><a href="index.html">Information Gain manual</a></nav>
<main>
{body}
</main>
</body>
</html>
"""


class LinkRewriter(Treeprocessor):
    """Rewrites links to Markdown pages as links to the corresponding HTML pages."""

    def run(self, root: Element) -> None:
        for link in root.findall(".//a[@href]"):
            url = urlsplit(link.attrib["href"])
            if url.scheme or url.netloc:
                continue
            if url.path.startswith("../"):  # Files outside doc/ are not installed.
                link.tag = "span"
                link.attrib.clear()
            elif url.path.endswith(".md"):
                link.set("href", url._replace(path=url.path.removesuffix("md") + "html").geturl())


class WidgetIndexer(Treeprocessor):
    """Adds a hidden copy of the list under "## Widgets", in the structure that Orange parses.

    Orange expects `li/a` elements with plain text, inside the element whose id is "widgets".
    """

    def run(self, root: Element) -> None:
        heading = root.find("h2[@id='widgets']")
        if heading is None:
            return
        position = list(root).index(heading)
        section = takewhile(lambda block: block.tag != "h2", root[position + 1 :])
        first_links = [item.find(".//a") for block in section for item in block.iter("li")]

        index = Element("div", id=heading.attrib.pop("id"))
        entries = SubElement(index, "ul", hidden="hidden")
        for link in first_links:
            if link is not None:
                entry = SubElement(SubElement(entries, "li"), "a", link.attrib)
                entry.text = " ".join("".join(link.itertext()).split())
        root.insert(position, index)


def slugify_heading(heading: str, separator: str) -> str:
    """Return the anchor that code hosts generate for `heading`, so that links work in both."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", separator)


def render_page(page: Path) -> str:
    """Convert the Markdown file `page` to a complete HTML document."""
    converter = Markdown(
        extensions=["tables", "fenced_code", "sane_lists", TocExtension(slugify=slugify_heading)]
    )
    # Higher priorities run first, and headings get their anchors at 5.
    converter.treeprocessors.register(LinkRewriter(), "links", priority=4)
    if page.stem == "index":
        converter.treeprocessors.register(WidgetIndexer(), "widgets", priority=3)
    body = converter.convert(page.read_text(encoding="utf-8"))
    headings = converter.toc_tokens
    title = headings[0]["name"] if headings else html.escape(page.stem)
    return PAGE_TEMPLATE.format(title=title, style=STYLESHEET, body=body)


def build_help(source_directory: Path, output_directory: Path) -> None:
    """Replace the HTML pages in `output_directory` with those built from `source_directory`."""
    output_directory.mkdir(parents=True, exist_ok=True)
    for stale_page in output_directory.glob("*.html"):
        stale_page.unlink()
    for page in source_directory.glob("*.md"):
        (output_directory / f"{page.stem}.html").write_text(render_page(page), encoding="utf-8")


if __name__ == "__main__":
    doc_directory = Path(__file__).resolve().parents[1] / "doc"
    build_help(doc_directory, doc_directory)
