"""Every point of a finite space, in a fixed order, each built only when it is needed."""

from collections.abc import Iterator, Sequence
from itertools import product

from itemtune_service.search.space.grid_order import GridOrder
from itemtune_service.search.space.search_space import SearchSpace
from itemtune_trainer.models.parameters import Parameters, Value

MAX_SCORINGS_PER_TASK = 64

type Assignment = dict[str, Value]


class Grid:
    """Maps a position to a point. Points that differ only in scoring are adjacent."""

    def __init__(self, space: SearchSpace, seed: int) -> None:
        self._space = space
        scoring_names = list(space.base.get_scoring_defaults())
        self._scorings = self._list_combinations(scoring_names)
        # A condition and the parameters that depend on it form one dimension together.
        self._condition_dimensions = [self._list_branches(name) for name in space.conditions]
        self._values_by_name = {
            name: space.get_values(name) or ()
            for name in space.independent_names
            if name not in scoring_names
        }
        dimensions = [*self._condition_dimensions, *self._values_by_name.values()]
        self._order = GridOrder([len(dimension) for dimension in dimensions], seed)

    def __len__(self) -> int:
        return self._order.size * len(self._scorings)

    def __getitem__(self, position: int) -> Parameters:
        training_position, scoring_index = divmod(position, len(self._scorings))
        indices = iter(self._order[training_position])
        assignment = dict(self._scorings[scoring_index])
        for branches in self._condition_dimensions:
            assignment |= branches[next(indices)]
        for name, values in self._values_by_name.items():
            assignment[name] = values[next(indices)]
        return self._space.create_point(assignment)

    def __iter__(self) -> Iterator[Parameters]:
        return map(self.__getitem__, range(len(self)))

    def get_positions_sharing_model(self, position: int) -> range:
        """Return `position` and the following ones that need no new training."""
        next_training = position - position % len(self._scorings) + len(self._scorings)
        return range(position, min(next_training, len(self), position + MAX_SCORINGS_PER_TASK))

    def _list_branches(self, condition_name: str) -> list[Assignment]:
        dependents_by_choice = self._space.conditions[condition_name]
        return [
            {condition_name: choice} | dependents
            for choice in self._space.get_values(condition_name) or ()
            for dependents in self._list_combinations(dependents_by_choice.get(choice, ()))
        ]

    def _list_combinations(self, names: Sequence[str]) -> list[Assignment]:
        value_lists = [self._space.get_values(name) or () for name in names]
        return [dict(zip(names, values, strict=True)) for values in product(*value_lists)]
