"""The list of datasets, the upload form and a dataset's page."""

from fastapi import APIRouter, Response

from itemtune.rest.dependencies import SearchText
from itemtune.web.form_fields import build_form_fields
from itemtune.web.page_context import MemberContext, UserContext
from itemtune_service.schemas.base import Id
from itemtune_service.schemas.requests import StudyFilter
from itemtune_service.schemas.responses import DatasetView
from itemtune_service.service import Service
from itemtune_trainer.importer.options import OPTION_NAMES_BY_ROLE, ImportOptions
from itemtune_trainer.option_references import find_option_names

_PAGE_SIZE = 100
_MAX_SELECTABLE_DATASETS = 1000
_GROUP_TITLES = {"session": "Columns", "format": "File format", "drop_rows": "Preparation"}
"""The title of each group of import options, by the group's first option."""

router = APIRouter(prefix="/datasets")


@router.get("", name="datasets_page")
def show_datasets(
    context: UserContext, search: SearchText = "", cursor: Id | None = None
) -> Response:
    page = context.service.datasets.list_datasets(_PAGE_SIZE, cursor or "", search)
    return context.render_page("datasets/list.html", page=page, search=search, cursor=cursor)


@router.get("/new", name="upload_page")
def show_upload_form(context: MemberContext) -> Response:
    return context.render_page(
        "datasets/upload.html",
        option_fields=build_form_fields(ImportOptions),
        option_groups=_group_options(),
    )


@router.get("/{id}", name="dataset_page")
def show_dataset(id: Id, context: UserContext, duplicate: bool = False) -> Response:
    """`duplicate` says that the user's upload has led to this earlier dataset."""
    service = context.service
    dataset = service.datasets.get_dataset(id, context.user)
    return context.render_page(
        "datasets/detail.html",
        dataset=dataset,
        is_duplicate=duplicate,
        option_fields=build_form_fields(ImportOptions, values=dataset.options),
        option_groups=_group_options(),
        open_options=["item", *find_option_names(dataset.error_template or "")],
        role_options=OPTION_NAMES_BY_ROLE.values(),
        studies=service.studies.list_studies(StudyFilter(dataset=id), _PAGE_SIZE, "").items,
    )


def list_ready_datasets(service: Service) -> list[DatasetView]:
    """Return the datasets that a form can offer, newest first."""
    datasets = service.datasets.list_datasets(_MAX_SELECTABLE_DATASETS).items
    return [dataset for dataset in datasets if dataset.state == "ready"]


def get_dataset_names(service: Service) -> dict[str, str]:
    """Return the name of each ready dataset, by its id."""
    return {dataset.id: dataset.name for dataset in list_ready_datasets(service)}


def _group_options() -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    title = ""
    for name in ImportOptions.model_fields:
        title = _GROUP_TITLES.get(name, title)
        groups.setdefault(title, []).append(name)
    return groups
