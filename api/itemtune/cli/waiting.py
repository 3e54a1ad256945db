"""Waiting for a study in the foreground."""

from typing import TYPE_CHECKING

import click

from itemtune.cli.output.console import print_status
from itemtune.cli.output.flags import format_connection_flags
from itemtune.cli.output.studies import print_study_estimate
from itemtune.client.responses import ReportDict, StudyDict

if TYPE_CHECKING:
    from itemtune import Client


def wait_for_report(client: Client, study: StudyDict) -> ReportDict:
    """Print the study's estimate, wait until it has completed, and return its report.

    Ctrl-C pauses the study. Otherwise it would continue whenever a scheduler next starts.
    """
    print_study_estimate(study)
    study_id = study["id"]
    try:
        return client.wait(study_id)
    except KeyboardInterrupt:
        if client.study(study_id)["finished_at"] is None:
            client.pause(study_id)
            options = click.get_current_context().params
            flags = format_connection_flags(options["url"], options["home"])
            print_status(f"Paused. To resume: itemtune studies resume {study_id} --wait{flags}")
        raise
