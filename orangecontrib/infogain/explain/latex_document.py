"""Render a standalone LaTeX document that pdflatex compiles with only its basic packages."""

import unicodedata

from .document import TableBlock
from .latex import escape_latex, render_latex, render_latex_tables
from .solution import Document, DocumentSection, Listing

_PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage[T1]{fontenc}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\usepackage{amsmath,graphicx}
\usepackage[margin=2cm]{geometry}
\allowdisplaybreaks
\raggedright
\setlength{\parskip}{0.6em}
% A table that is wider than the page is scaled down.
\newsavebox{\tablebox}
\newenvironment{fitted}{\begin{lrbox}{\tablebox}}{\end{lrbox}%
  \ifdim\wd\tablebox>\linewidth\resizebox{\linewidth}{!}{\usebox{\tablebox}}%
  \else\usebox{\tablebox}\fi}"""

#: The LaTeX accent command for each Unicode combining mark.
_ACCENT_COMMANDS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0326\u0327\u0328",
        "`'^~=u.\"rHvdcck",
        strict=True,
    )
)
#: Non-ASCII characters that pdflatex supports without a declaration.
_SUPPORTED_CHARACTERS = "¡£§©«®°±µ·»¼½¾¿ÆÐØÞßæð÷øþĐđıŁłŒœ–—‘’‚„•€™¥¢ªº\u00a0"
_MATH_COMMANDS = {
    "√": r"\surd",
    "≈": r"\approx",
    "≠": r"\ne",
    "≤": r"\le",
    "≥": r"\ge",
    "→": r"\rightarrow",
    "∞": r"\infty",
    "∈": r"\in",
    "χ": r"\chi",
    "Σ": r"\Sigma",
    "Δ": r"\Delta",
    "Ω": r"\Omega",
    "λ": r"\lambda",
    **{
        letter: "\\" + unicodedata.name(letter).split()[-1].lower()
        for letter in "αβγδεζηθικμνξπρστυφψω"
    },
    **{digit: f"{{}}_{value}" for value, digit in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{digit: f"{{}}^{value}" for value, digit in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
}


def render_latex_document(document: Document) -> str:
    """Return the LaTeX source of `document`, to be saved as UTF-8. Charts are not drawn."""
    parts = [rf"\section*{{{escape_latex(document.title)}}}"]
    parts += map(_render_section, document.sections)
    body = unicodedata.normalize("NFC", "\n\n".join(parts))
    body = body.replace(r"\begin{tabular}", r"\begin{fitted}\begin{tabular}")
    body = body.replace(r"\end{tabular}", r"\end{tabular}\end{fitted}")
    declarations = _build_character_declarations(body)
    return "\n".join([_PREAMBLE, *declarations, r"\begin{document}", body, r"\end{document}", ""])


def _render_section(section: DocumentSection) -> str:
    if isinstance(section, Listing):
        return _render_listing(section)
    if isinstance(section, TableBlock):
        return render_latex_tables(section)
    return render_latex(section)


def _render_listing(listing: Listing) -> str:
    lines = [escape_latex(line) for line in listing.lines]
    if listing.is_monospace:
        lines = [line.replace(" ", "\\ ") + r"\strut\par" for line in lines]
        body = "\n".join([r"{\ttfamily\setlength{\parskip}{0pt}", *lines, "}"])
    else:
        body = "\n\n".join(lines)
    return f"\\subsection*{{{escape_latex(listing.title)}}}\n\n{body}\n"


def _build_character_declarations(body: str) -> list[str]:
    """Return preamble lines that declare the characters of `body` on which pdflatex would abort."""
    characters = sorted(
        character for character in set(body) - set(_SUPPORTED_CHARACTERS) if not character.isascii()
    )
    if not characters:
        return []
    declarations = [
        rf"\DeclareUnicodeCharacter{{{ord(character):04X}}}{{{_render_character(character)}}}"
        for character in characters
    ]
    return [
        "% Letters that pdflatex lacks are shown by their Unicode numbers. To see them, use",
        "% XeLaTeX or LuaLaTeX with fontspec and a font that has them.",
        r"\ifdefined\DeclareUnicodeCharacter",
        *declarations,
        r"\fi",
    ]


def _render_character(character: str) -> str:
    """Render `character` as a math symbol, an accented ASCII letter, or else its code point."""
    if character in _MATH_COMMANDS:
        return rf"\ensuremath{{{_MATH_COMMANDS[character]}}}"
    decomposed = unicodedata.normalize("NFD", character)
    base = decomposed[0]
    combining_marks = decomposed[1:]
    if not (base.isascii() and base.isalpha() and set(combining_marks) <= _ACCENT_COMMANDS.keys()):
        return rf"\mbox{{\scriptsize[U+{ord(character):04X}]}}\allowbreak "
    for mark in combining_marks:
        base = f"\\{_ACCENT_COMMANDS[mark]}{{{base}}}"
    return rf"\text{{{base}}}"
