"""Dispatch of only those outputs that have changed.

Sending every output would restart downstream widgets, such as Test and Score, on each click on a
tree node.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from Orange.data import Table
from Orange.widgets.widget import OWWidget
from orangewidget.utils.signals import LazyValue, Output
from orangewidget.workflow.widgetsscheme import WidgetsSignalManager

from .jobs import BackgroundJob, TaskState


class OutputSpec(NamedTuple):
    """Specification of an output's value.

    Attributes
    ----------
    cache_key : object
        The value is created and sent only if this differs from the key of the last value sent.
    create_value : callable
        Returns the value.
    """

    cache_key: object
    create_value: Callable[[], object]


_EMPTY_SPEC = OutputSpec(cache_key=None, create_value=lambda: None)


def create_lazy_table_spec(
    cache_key: object, build_table: Callable[[], Table], n_rows: int | None
) -> OutputSpec:
    """Return the specification of a table that is built only if its output is connected."""
    length = {} if n_rows is None else {"length": n_rows}
    create_value = partial(LazyValue[Table], build_table, **length)
    return OutputSpec(cache_key=cache_key, create_value=create_value)


class OutputDispatcher:
    """Sends a widget's changed outputs and builds its connected lazy tables in the background.

    Orange would build a lazy table on the GUI thread, so `job` builds it first. Orange defers the
    delivery of the outputs for as long as the widget is marked as invalidated.
    """

    def __init__(self, widget: OWWidget, job: BackgroundJob) -> None:
        self._widget = widget
        self.job = job
        self._cache_keys = {output: object() for output in vars(widget.Outputs).values()}
        self._values: dict[str, Any] = {}
        #: New input is always propagated. In manual mode, a change of settings waits for Send.
        self.has_new_input = True
        self._workflow = None
        if isinstance(widget.signalManager, WidgetsSignalManager):
            self._workflow = widget.signalManager.workflow()
            self._workflow.link_added.connect(self._build_connected_tables)

    def close(self) -> None:
        """Cancel the job and disconnect from the workflow."""
        self.job.cancel()
        if self._workflow is not None:
            self._workflow.link_added.disconnect(self._build_connected_tables)
            self._workflow = None

    def send_changed_outputs(self, specs: dict[Output, OutputSpec]) -> None:
        """Send each output whose cache key has changed. An output not in `specs` is cleared."""
        has_changed = False
        for output, previous_key in self._cache_keys.items():
            spec = specs.get(output, _EMPTY_SPEC)
            if spec.cache_key != previous_key:
                value = spec.create_value()
                self._cache_keys[output] = spec.cache_key
                self._values[output.name] = value
                has_changed = True
                output.send(value)
        if has_changed:
            self._build_connected_tables()

    def _build_connected_tables(self, *_link: object) -> None:
        if self._workflow is None:
            return
        node = self._workflow.node_for_widget(self._widget)
        connected_names = {
            link.source_channel.name for link in self._workflow.links if link.source_node is node
        }
        values = [value for name, value in self._values.items() if name in connected_names]
        pending = [value for value in values if LazyValue.is_lazy(value) and not value.is_cached]
        if pending:
            self.job.start_task(partial(_evaluate_lazy_values, pending), lambda _result: None)
        else:
            self.job.cancel()


def _evaluate_lazy_values(lazy_values: list[Any], task_state: TaskState) -> None:
    for index, lazy_value in enumerate(lazy_values):
        task_state(index / len(lazy_values))
        lazy_value.get_value()
