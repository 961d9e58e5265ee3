"""The part of the tree widget that configures its learner."""

from typing import Any

from Orange.preprocess import Preprocess

from ...core.tree.methods import AUTO_PRESET, PRESETS, SearchStrategy
from ...tree.learner import ID3Learner
from ..common.contacts_widget import ContactsWidget
from ..common.options_widget import create_workflow_setting
from . import control_options
from .method_controls import MethodControls
from .result import TreeResult


class TreeLearnerWidget(ContactsWidget, openclass=True):  # type: ignore[call-arg]
    """A widget with the settings of an `ID3Learner`, and their controls."""

    method = create_workflow_setting(AUTO_PRESET, control_options.METHOD_OPTIONS)
    criterion = create_workflow_setting("entropy", control_options.CRITERION_OPTIONS)
    #: None, until the check box is toggled, selects the method's default.
    prune: bool | None = create_workflow_setting(None)
    #: Leaf count of a Compact tree; 0 selects the best size.
    leaves = create_workflow_setting(0)
    #: Leaf limit of the other methods. In this setting and the next three, 0 means unset.
    max_leaves = create_workflow_setting(0)
    max_depth = create_workflow_setting(0)
    min_leaf = create_workflow_setting(0)
    min_gain = create_workflow_setting(0.0)
    confidence = create_workflow_setting(0.25)
    #: [class name, probability threshold], or empty.
    cut_off: list[Any] = create_workflow_setting([])

    state: TreeResult | None

    def __init__(self) -> None:
        super().__init__()
        self.preprocessor: Preprocess | None = None

    def apply_settings(self, **settings: object) -> None:
        """Assign `settings`, which must not require a refit, and update the results."""
        self.assign_settings(settings)
        self.update_results()

    def add_method_controls(self) -> None:
        """Add the method and its options to `form`."""
        controls = MethodControls(self.form, self.create_combo_box, self.create_spin_box)
        controls.method_changed.connect(self._on_method_changed)
        controls.prune_toggled.connect(self._on_prune_toggled)
        controls.parameter_changed.connect(self.recompute_results)
        controls.max_leaves_changed.connect(self.update_results)
        controls.leaf_count_control.leaf_count_changed.connect(
            lambda leaf_count: self.apply_settings(leaves=leaf_count)
        )
        self.method_controls = controls

    def update_method_controls(self) -> None:
        """Show only the controls that apply to the method and the result."""
        self.method_controls.update_visibility(
            self.more_options_section.form,
            self.method,
            self.prune,
            self.data is not None,
            self.state,
        )

    def _on_method_changed(self) -> None:
        # Reset False to None, so that C4.5 is always pruned initially, like J48.
        self.prune = self.prune or None
        self.recompute_results()

    def _on_prune_toggled(self, prune: bool) -> None:
        self.prune = prune
        self.recompute_results()

    @property
    def learner(self) -> ID3Learner:
        """A new learner, configured with only those settings that apply to the method."""
        method = PRESETS["id3" if self.method == AUTO_PRESET else self.method].unpruned
        options = self.data_options.to_keywords()
        # Threshold splits separate numeric codes as well as categorical splits would.
        del options["as_categories"]
        if self.method == AUTO_PRESET or method.search_strategy is SearchStrategy.GLOBAL:
            options["leaves"] = self.leaves or None
        else:
            options["max_leaves"] = self.max_leaves or None
        if not method.requires_entropy:
            options["criterion"] = self.criterion
        if self.cut_off and (
            self.state is None or self.state.model.tree.probability_threshold is not None
        ):
            options["cut_off"] = tuple(self.cut_off)
        min_gain = 0.0 if method.search_strategy is SearchStrategy.GLOBAL else self.min_gain
        learner = ID3Learner(
            preset=self.method,
            prune=self.prune,
            max_depth=self.max_depth or None,
            min_leaf=self.min_leaf or None,
            min_gain=min_gain,
            confidence=self.confidence,
            preprocessors=self.preprocessor,
            **options,
        )
        learner.name = self.captionTitle or self.name
        return learner
