"""The scenarios that give the generated datasets their titles, columns and values."""

from typing import NamedTuple

from Orange.data import DiscreteVariable, Domain


class Scenario(NamedTuple):
    """The text and the categorical columns of an exercise."""

    title: str
    description: str
    #: Each feature's values, in ascending order of their contribution to the class "yes".
    feature_values: dict[str, tuple[str, ...]]
    target_name: str

    def build_domain(self) -> Domain:
        """Build the domain of the features and a target with the values "no" and "yes"."""
        features = [DiscreteVariable(name, values) for name, values in self.feature_values.items()]
        return Domain(features, DiscreteVariable(self.target_name, ("no", "yes")))


SCENARIOS = (
    Scenario(
        title="Cycling to work",
        description=("Each row is a morning on which Noor decided whether to cycle to work."),
        feature_values={
            "sky": ("rain", "cloud", "sun"),
            "wind": ("strong", "light"),
            "bag": ("heavy", "small"),
            "woke": ("late", "usual", "early"),
        },
        target_name="cycled",
    ),
    Scenario(
        title="Finding a flat",
        description=(
            "Each row is a flat that Tomas saw advertised. He went to view only some of them."
        ),
        feature_values={
            "rent": ("high", "medium", "low"),
            "distance": ("far", "middling", "near"),
            "street": ("noisy", "quiet"),
            "furniture": ("extra", "included"),
        },
        target_name="viewed",
    ),
    Scenario(
        title="The basil plants",
        description=(
            "Each row is a pot of basil on somebody's windowsill. Only some of the plants thrived."
        ),
        feature_values={
            "light": ("shade", "mixed", "bright"),
            "watered": ("seldom", "weekly", "daily"),
            "pot": ("small", "large"),
            "room": ("cold", "warm"),
        },
        target_name="thrived",
    ),
    Scenario(
        title="The second-hand stall",
        description=(
            "Each row is a book on a market stall, and says whether it was sold by the evening."
        ),
        feature_values={
            "condition": ("worn", "fair", "mint"),
            "price": ("high", "medium", "low"),
            "author": ("obscure", "famous"),
            "place": ("box", "table"),
        },
        target_name="sold",
    ),
    Scenario(
        title="Catching the train",
        description=("Each row is a day on which Mei set out for the 8:15 train."),
        feature_values={
            "left": ("late", "usual", "early"),
            "traffic": ("jammed", "busy", "clear"),
            "ticket": ("queued", "prepaid"),
            "luggage": ("suitcase", "handbag"),
        },
        target_name="caught",
    ),
    Scenario(
        title="The soup van",
        description=(
            "Each row is a lunchtime at a van that sells soup. On some days the soup ran out."
        ),
        feature_values={
            "weather": ("warm", "mild", "cold"),
            "pitch": ("park", "square", "station"),
            "rival": ("open", "closed"),
            "bread": ("extra", "free"),
        },
        target_name="ran out",
    ),
)
