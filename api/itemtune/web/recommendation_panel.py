"""The panel in which a user builds a query and sees the recommendations of one or more models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

from fastapi import Query
from pydantic import BaseModel, Field

from itemtune.rest.dependencies import SearchText
from itemtune_service.resources.models.stored_models import Models
from itemtune_service.schemas.requests import RecommendationRequest
from itemtune_service.schemas.responses import Item, ModelView, Recommended
from itemtune_trainer.errors import UnknownItemError
from itemtune_trainer.models.item_matching import identifies_item

MAX_MATCH_COUNT = 1000

type QueryOrder = Literal["cart", "queue"]


class PanelState(BaseModel):
    """The panel's part of a page's query string."""

    search: SearchText = ""
    shown: int = Field(8, ge=1)
    """The number of matches to show."""
    item: list[str] = Field([], max_length=100)
    """The query, oldest first. Without it, an exact match of `search` is."""
    exclude: list[str] = Field([], max_length=100)
    multiple: bool = False
    """Whether a new search adds to the query, instead of replacing it."""
    order: QueryOrder | None = None
    """Whether the items have no order, or the latest counts most. By default, as in training."""


PanelQuery = Annotated[PanelState, Query()]


@dataclass(frozen=True)
class RecommendationPanel:
    state: PanelState
    has_model: bool = False
    order: QueryOrder = "queue"
    matches: Sequence[Item] = ()
    has_more_matches: bool = False
    """Whether the catalogue has more matches than `MAX_MATCH_COUNT`."""
    query_items: Sequence[Item] = ()
    excluded_items: Sequence[Item] = ()
    recommendations: Mapping[str, list[Recommended]] = field(default_factory=dict)
    """The list of each model, by its id."""


def build_panel(
    service_models: Models, models: Sequence[ModelView], state: PanelState
) -> RecommendationPanel:
    """Query those of `models` that are ready. The first of them provides the catalogue."""
    ready_models = [model for model in models if model.state == "ready"]
    if not ready_models:
        return RecommendationPanel(state)
    first = ready_models[0]
    matches = service_models.find_items(first.id, state.search, MAX_MATCH_COUNT + 1)
    query_items = service_models.look_up_items(first.id, state.item)
    if not any(state.item) and not state.multiple:
        query_items = [
            item for item in matches if identifies_item(state.search, item.id, item.label)
        ][:1]
    is_unordered = first.manifest and first.manifest.ties == "unordered"
    order: QueryOrder = state.order or ("cart" if is_unordered else "queue")
    ids = [item.id for item in query_items]
    baskets = [ids] if order == "cart" else [[id] for id in ids]
    request = RecommendationRequest.model_validate({"item": baskets, "exclude": state.exclude})
    return RecommendationPanel(
        state,
        has_model=True,
        order=order,
        matches=matches[:MAX_MATCH_COUNT],
        has_more_matches=len(matches) > MAX_MATCH_COUNT,
        query_items=query_items,
        excluded_items=service_models.look_up_items(first.id, state.exclude),
        recommendations={
            model.id: _recommend_items(service_models, model.id, request)
            for model in ready_models
            if ids
        },
    )


def _recommend_items(models: Models, id: str, request: RecommendationRequest) -> list[Recommended]:
    try:
        return models.recommend_items(id, request)
    except UnknownItemError:  # this model's parameters may exclude the items from its vocabulary
        return []
