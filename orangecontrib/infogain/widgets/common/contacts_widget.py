"""Base class of the widgets that have a Rows tab."""

from functools import partial
from typing import override

from ...contacts.messages import ContactTerms
from ...contacts.row_list import RowList
from .options_widget import create_workflow_setting
from .output_dispatch import OutputSpec, create_lazy_table_spec
from .rows_tab import RowsTab
from .supervised_widget import SupervisedWidget


class ContactsWidget(SupervisedWidget, openclass=True):  # type: ignore[call-arg]
    """A supervised widget with `rows_tab`, whose contact terms it stores."""

    contact_limit = create_workflow_setting(100)
    contact_cost = create_workflow_setting(0.0)
    contact_value = create_workflow_setting(0.0)

    def __init__(self) -> None:
        super().__init__()
        self.search_job = self.create_job()
        terms = ContactTerms(
            max_rows=self.contact_limit, cost=self.contact_cost, value=self.contact_value
        )
        self.rows_tab = RowsTab(terms, self.search_job)
        self.rows_tab.terms_changed.connect(self._on_terms_changed)

    def _on_terms_changed(self, terms: ContactTerms) -> None:
        self.contact_limit = terms.max_rows
        self.contact_cost = terms.cost
        self.contact_value = terms.value
        self.commit.deferred()

    def build_contacts_spec(self, rows: RowList) -> OutputSpec:
        """Return the specification of the table of those `rows` that are to be contacted."""
        row_count = self.rows_tab.terms.count_contacts(rows)
        build_table = partial(rows.build_table, row_count)
        return create_lazy_table_spec((rows, row_count), build_table, row_count)

    @override
    def clear_results(self) -> None:
        super().clear_results()
        self.rows_tab.show_rows(None)

    @override
    def onDeleteWidget(self) -> None:
        self.search_job.cancel()
        super().onDeleteWidget()
