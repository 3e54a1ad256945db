"""The parameters of the family `hybrid`."""

from dataclasses import dataclass

from itemtune_trainer.models.parameters import declare_parameter
from itemtune_trainer.models.sgns.parameters import SgnsParameters

MAX_HELD_OUT_FRACTION = 0.15
"""The sources without the held-out events must resemble the final ones, which have them."""
TABLE_DEPTH = 128
"""The neighbours that each table of counts keeps for an item."""
WINDOW = 20
"""The largest distance at which the events of a session are counted as neighbours."""


@dataclass(frozen=True, kw_only=True)
class HybridParameters(SgnsParameters):
    """The inherited parameters are those of the embedding."""

    embedding: str = declare_parameter(
        "sgns", "Whether the hybrid has an embedding, or only counts.", choices=("sgns", "none")
    )
    reranker_cases: int = declare_parameter(
        20_000,
        "The most cases that are held out to fit the reranker.",
        number_type=int,
        low=1,
        high=1_000_000,
    )

    def get_embedding_parameters(self) -> SgnsParameters | None:
        if self.embedding == "none":
            return None
        return SgnsParameters.from_dict(
            {name: self[name] for name in SgnsParameters.get_declarations()}
        )
