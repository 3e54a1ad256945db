"""A study's effects, figures and files. Matplotlib and Optuna are imported on first use."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from itemtune_service.database.connection import Database
from itemtune_service.errors import ConflictError
from itemtune_service.reports.effects import (
    TrialScores,
    compute_curve,
    compute_effects,
    compute_heat_map,
    list_compared_names,
)
from itemtune_service.resources.download_names import build_download_name
from itemtune_service.schemas.analyses import Curve, Effects, HeatMap, ImageFormat, TrialFile
from itemtune_service.schemas.study_spec import StudySpec
from itemtune_trainer.errors import FieldError
from itemtune_trainer.evaluation.results import select_best
from itemtune_trainer.models.registry import get_baseline_title


class Analyses:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get_effects(self, id: str, parameter: str | None, filters: Mapping[str, str]) -> Effects:
        """Return the effect of `parameter`, or of all that vary, on the trials with `filters`."""
        return compute_effects(self._load_scores(id, [parameter] if parameter else None, filters))

    def get_heat_map(self, id: str, x: str, y: str) -> HeatMap:
        return compute_heat_map(self._load_scores(id, [x, y], {}), x, y)

    def get_curve(self, id: str) -> Curve:
        with self._database.begin_read() as db:
            objective = db.studies.get_study(id).spec.protocol.objective
            return compute_curve(db.trial_listing.list_costs(id), objective)

    def render_effects(
        self, id: str, parameter: str | None, filters: Mapping[str, str], image_format: ImageFormat
    ) -> bytes:
        from itemtune_service.reports.figures import draw_effects, render_figure

        trials = self._load_scores(id, [parameter] if parameter else None, filters)
        draw = partial(draw_effects, compute_effects(trials), _get_titles(trials.spec))
        return render_figure(draw, image_format)

    def render_heat_map(self, id: str, x: str, y: str, image_format: ImageFormat) -> bytes:
        from itemtune_service.reports.figures import draw_heat_map, render_figure

        trials = self._load_scores(id, [x, y], {})
        titles = _get_titles(trials.spec)
        draw = partial(draw_heat_map, compute_heat_map(trials, x, y), titles[x], titles[y])
        return render_figure(draw, image_format)

    def render_curve(self, id: str, image_format: ImageFormat) -> bytes:
        from itemtune_service.reports.figures import draw_curve, render_figure

        curve = self.get_curve(id)
        draw = partial(draw_curve, curve, self._get_reference_scores(id, curve.objective))
        return render_figure(draw, image_format)

    def render_counts(self, dataset_id: str, image_format: ImageFormat) -> bytes:
        from itemtune_service.reports.figures import draw_counts, render_figure

        with self._database.begin_read() as db:
            dataset = db.datasets.get_dataset(dataset_id, include_deleted=True)
        if not dataset.profile:
            raise ConflictError(f"The dataset has no profile: its state is {dataset.state}.")
        return render_figure(partial(draw_counts, dataset.profile.count_distribution), image_format)

    def render_report_figures(self, id: str) -> dict[str, bytes]:
        """Return the SVG figures of a saved report, by name: those that the space allows."""
        figures = {"curve": self.render_curve(id, "svg")}
        names = self.get_effects(id, None, {}).sort_names_by_importance()
        if names:
            figures["effects"] = self.render_effects(id, None, {}, "svg")
        if len(names) > 1:
            figures["heat_map"] = self.render_heat_map(id, names[0], names[1], "svg")
        return figures

    def get_download_name(self, id: str, name: TrialFile) -> str:
        with self._database.begin_read() as db:
            return build_download_name(db.studies.get_study(id).name, id, file_name=name)

    def write_trial_file(self, id: str, name: TrialFile, path: Path) -> None:
        from itemtune_service.reports import trial_files

        with self._database.begin_read() as db:
            study = db.studies.get_study(id)
            spec = study.spec
            trials = [] if name == "manifest.json" else db.trial_listing.list_views(id)
            periods = db.trial_listing.list_periods(id) if name == "optuna.log" else {}
        manifest = {
            "itemtune_version": version("itemtune"),
            "kernel_version": study.family_version,
            "study": study.id,
            "name": study.name,
            "spec": spec.model_dump(mode="json"),
        }
        match name:
            case "manifest.json":
                path.write_text(json.dumps(manifest, indent=2))
            case "trials.csv":
                trial_files.write_csv(trials, path)
            case "trials.parquet":
                trial_files.write_parquet(trials, manifest, path)
            case "optuna.log":
                trial_files.write_optuna_journal(trials, periods, spec, manifest, path)

    def _load_scores(
        self, id: str, names: Sequence[str] | None, filters: Mapping[str, str]
    ) -> TrialScores:
        """Omit the trials on smaller samples, which score lower for that reason alone."""
        with self._database.begin_read() as db:
            spec = db.studies.get_study(id).spec
            names = names or list_compared_names(spec)
            if not all(map(spec.search_space.is_varied, names)):
                varied_names = ", ".join(spec.search_space.axes)
                raise FieldError("parameter", f"this study varies {varied_names}")
            rows = db.trial_listing.list_scores(id, names, filters)
        values = {name: [row[index] for row in rows] for index, name in enumerate(names, start=1)}
        return TrialScores(spec, np.array([row[0] for row in rows]), values)

    def _get_reference_scores(self, id: str, objective: str) -> dict[str, float]:
        """Return the validation scores of the best baseline and the defaults, once known."""
        scores = {}
        with self._database.begin_read() as db:
            study = db.studies.get_study(id)
            if summary := study.split_summary:
                name = select_best(summary.baselines, objective)
                scores[get_baseline_title(name)] = summary.baselines[name].metrics[objective]
            if study.report and (defaults := study.report.rows.get("defaults")):
                scores[defaults.title] = defaults.validation[objective]
        return scores


def _get_titles(spec: StudySpec) -> dict[str, str]:
    """Return the title of each parameter in a figure."""
    return {
        name: f"{name} ({declaration.symbol})" if declaration.symbol else name
        for name, declaration in spec.defaults.get_declarations().items()
    }
