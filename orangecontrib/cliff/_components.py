"""The `compute_value` of FastMap's components, by which Orange converts new data."""

import joblib
from Orange.data import Instance, Table, Variable
from Orange.data.util import SharedComputeValue

from ._inputs import features_like
from .core.arrays import Floats
from .core.fastmap import Mapping


class Placer:
    """Computes all components at once. Two are equal if they were fitted alike."""

    def __init__(self, mapping: Mapping, variables: tuple[Variable, ...]) -> None:
        self.mapping, self.variables = mapping, variables
        # Orange hashes variables all the time, so the arrays are digested once.
        self.digest: str = joblib.hash(mapping)

    def __call__(self, data: Table | Instance) -> Floats:
        if isinstance(data, Instance):
            data = Table.from_list(data.domain, [data])
        return self.mapping.transform(features_like(data, self.variables))

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Placer)
            and (self.digest, self.variables) == (other.digest, other.variables)
        )

    def __hash__(self) -> int:
        return hash(self.digest)


class Component(SharedComputeValue):
    """Picks one component out of what a `Placer` computed."""

    def __init__(self, placer: Placer, index: int) -> None:
        super().__init__(placer)
        self.index = index

    def compute(self, data: Table | Instance, shared_data: Floats) -> Floats:
        """Return the component's column, or its value for a single instance."""
        return shared_data[0 if isinstance(data, Instance) else slice(None), self.index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Component) and super().__eq__(other) and self.index == other.index

    def __hash__(self) -> int:
        return hash((super().__hash__(), self.index))
