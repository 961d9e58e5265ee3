"""Read-only text views whose selection is escaped for a spreadsheet when copied or dragged."""

from AnyQt.QtCore import QMimeData, QRegularExpression
from AnyQt.QtGui import QTextCursor, QTextDocument
from AnyQt.QtWidgets import QPlainTextEdit, QTextBrowser

from ...formatting.values import escape_formula, escape_formulas

#: `QTextDocument.find` matches within one paragraph or table cell.
_CELL_PATTERN = QRegularExpression("[^\t\u2028]+")


class EscapingTextEdit(QPlainTextEdit):
    """A plain text view that escapes formulas in the copied selection."""

    def createMimeDataFromSelection(self) -> QMimeData:
        mime_data = QMimeData()
        mime_data.setText(escape_formulas(self.textCursor().selection().toPlainText()))
        return mime_data


class EscapingTextBrowser(QTextBrowser):
    """A rich text view that escapes formulas in both the text and the HTML of the selection."""

    def createMimeDataFromSelection(self) -> QMimeData:
        document = QTextDocument()
        QTextCursor(document).insertFragment(self.textCursor().selection())
        cursor = QTextCursor(document)
        while not (cursor := document.find(_CELL_PATTERN, cursor)).isNull():
            escaped_text = escape_formula(cursor.selectedText())
            if escaped_text != cursor.selectedText():
                cursor.insertText(escaped_text)
        mime_data = QMimeData()
        mime_data.setText(document.toPlainText())
        mime_data.setHtml(document.toHtml())
        return mime_data
