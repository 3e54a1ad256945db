"""The client's methods for studies and their results."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from itemtune.client.http_client import HttpClient
from itemtune.client.notebook_report import NotebookReport
from itemtune.client.progress import show_study_progress
from itemtune.client.request_building import build_path, omit_none
from itemtune.client.responses import (
    ComparedStudyDict,
    EffectsDict,
    EstimateDict,
    ParameterValue,
    ReportDict,
    StudyDict,
    TrialDict,
)

if TYPE_CHECKING:
    import pyarrow as pa


class StudyClient(HttpClient):
    """A part of `Client`."""

    def estimate(self, spec: Mapping[str, Any]) -> EstimateDict:
        """Return the predicted size and cost of a study with `spec`, without creating it."""
        return cast(EstimateDict, self.call("POST", "/estimates", json=spec))

    def create_study(
        self, spec: Mapping[str, Any], idempotency_key: str | None = None
    ) -> StudyDict:
        """Create a study, without waiting for it.

        Args:
            spec: The study's spec. Only `dataset`, a dataset's id, is required.
            idempotency_key: If provided, a repeated request with this key returns the study that
                the first request created.

        Returns:
            The study.
        """
        headers = omit_none({"Idempotency-Key": idempotency_key})
        return cast(StudyDict, self.call("POST", "/studies", json=spec, headers=headers))

    def study(self, id: str) -> StudyDict:
        """Return the study `id`."""
        return cast(StudyDict, self.call("GET", build_path("studies", id)))

    def spec(self, id: str) -> dict[str, Any]:
        """Return the spec of the study `id`, with any later changes."""
        return cast(dict[str, Any], self.call("GET", build_path("studies", id, "spec")))

    def studies(self, **filters: str | None) -> Iterator[StudyDict]:
        """Iterate over studies, newest first.

        Args:
            **filters: Any of `state`, `owner`, `dataset`, `tag`, `name`, which matches a
                substring, and `search`, whose words match the name or the tags. A filter whose
                value is None is ignored.
        """
        return self._iterate_paginated("/studies", filters)

    def change(self, id: str, **changes: Any) -> StudyDict:
        """Update a study.

        Args:
            id: The study's id.
            **changes: Any of `name`, `tags`, `priority`, `max_cores` and `search`, which is a
                dict of budgets.

        Returns:
            The updated study.
        """
        return cast(StudyDict, self.call("PATCH", build_path("studies", id), json=changes))

    def pause(self, id: str) -> StudyDict:
        """Stop starting trials of the study `id`, and return the study."""
        return self._post_study_action(id, "pause")

    def resume(self, id: str) -> StudyDict:
        """Resume the paused study `id`, and return it."""
        return self._post_study_action(id, "resume")

    def cancel(self, id: str) -> StudyDict:
        """Stop the study `id` permanently, and return it."""
        return self._post_study_action(id, "cancel")

    def retry(self, id: str) -> StudyDict:
        """Run the failed trials of the study `id` again, and return the study."""
        return self._post_study_action(id, "retry")

    def clone(self, id: str, **changes: Any) -> StudyDict:
        """Create a study from the spec of another, and return the new study.

        Args:
            id: The id of the study to copy.
            **changes: Any of the fields that `change` takes. To change another field, edit the
                result of `spec` and pass it to `create_study`.
        """
        path = build_path("studies", id, "clone")
        return cast(StudyDict, self.call("POST", path, json=changes))

    def enqueue(self, id: str, **params: ParameterValue) -> TrialDict:
        """Add a trial to a study.

        Args:
            id: The study's id.
            **params: The trial's parameter values.

        Returns:
            The trial.
        """
        path = build_path("studies", id, "trials")
        return cast(TrialDict, self.call("POST", path, json={"params": params}))

    def delete_study(self, id: str) -> None:
        """Delete the study `id`, with its trials and its report."""
        self.call("DELETE", build_path("studies", id))

    # Results

    def wait(self, id: str) -> ReportDict:
        """Wait until the study `id` has completed.

        Returns:
            The study's report, which a notebook renders as a page.

        Raises:
            FailedError: The study failed or was cancelled.
        """
        with show_study_progress() as update_progress:
            self._poll_until_state(build_path("studies", id), "completed", update_progress)
        return self.report(id)

    def report(self, id: str) -> ReportDict:
        """Return the report of the completed study `id`. A notebook renders it as a page."""
        content = self.call("GET", build_path("studies", id, "report"))
        fetch_html = partial(self._fetch_text, build_path("studies", id, "report.html"))
        return cast(ReportDict, NotebookReport(content, fetch_html))

    def trials(
        self, id: str, *, state: str | None = None, order: str = "number", reverse: bool = False
    ) -> Iterator[TrialDict]:
        """Iterate over a study's trials.

        Args:
            id: The study's id.
            state: If provided, only trials in this state are returned.
            order: The sort key: `number`, `score` (best first), `cpu_seconds`, `sample` or the
                name of a parameter.
            reverse: Whether to reverse the order.
        """
        query = {"state": state, "order": order, "reverse": reverse}
        return self._iterate_paginated(build_path("studies", id, "trials"), query)

    def trial_table(self, id: str) -> pa.Table:
        """Return the trials of the study `id`, with a column for each parameter and metric."""
        from itemtune_service.reports.trial_table import build_trial_table  # imports Arrow

        return build_trial_table(self.trials(id))

    def effects(self, id: str) -> EffectsDict:
        """Return the effect of each parameter on the objective of the study `id`."""
        return cast(EffectsDict, self.call("GET", build_path("studies", id, "effects")))

    def compare_studies(
        self, ids: Iterable[str], row: str | None = None
    ) -> list[ComparedStudyDict]:
        """Return each study's `row`, by default its winner, paired with the first's if possible."""
        params = omit_none({"study": list(ids), "row": row})
        return cast(list[ComparedStudyDict], self.call("GET", "/study-comparison", params=params))

    def _post_study_action(self, study_id: str, action: str) -> StudyDict:
        return cast(StudyDict, self.call("POST", build_path("studies", study_id, action)))
