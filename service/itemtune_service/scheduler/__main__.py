"""The scheduler's process. Any error ends it, and its successor starts from the tables."""

import logging
import sys

from itemtune_service.database.connection import Database
from itemtune_service.database.errors import DatabaseUnavailableError
from itemtune_service.database.lease import HeldLease, LeaseLostError
from itemtune_service.runtime.supervisor import ChildContext, run_child
from itemtune_service.scheduler.loop import Scheduler
from itemtune_service.scheduler.ray_cluster import connect_to_ray

STANDBY_POLL_SECONDS = 0.5

logger = logging.getLogger(__package__)


def run_scheduler(context: ChildContext) -> None:
    """Wait for the lease, then schedule until a stop is requested."""
    settings = context.settings
    database = Database(settings.resolved_database_url)
    while context.wait_for_head():
        if lease := HeldLease.try_acquire(database, holder=context.arguments):
            with lease:
                cluster = connect_to_ray(settings, context.ray_directory)
                Scheduler(settings, lease, cluster).run_until(context.stop_event.is_set)
        context.stop_event.wait(STANDBY_POLL_SECONDS)


def main(context: ChildContext) -> None:
    try:
        run_scheduler(context)
    except LeaseLostError:
        logger.warning("Another scheduler has taken the lease")
    except DatabaseUnavailableError as error:
        logger.error("The database cannot be reached, or is full: %s", error.orig)
        sys.exit(1)


if __name__ == "__main__":
    run_child(main)
