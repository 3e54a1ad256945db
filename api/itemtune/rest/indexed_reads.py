"""The fast path for frequently polled reads, which use an index and take about a millisecond."""

from collections.abc import Callable

from fastapi.concurrency import run_in_threadpool

from itemtune_service.service import Service


async def run_indexed_read[**Arguments, Result](
    service: Service,
    read: Callable[Arguments, Result],
    /,
    *args: Arguments.args,
    **kwargs: Arguments.kwargs,
) -> Result:
    """Call `read` on the event loop with SQLite, or in a thread with a remote database.

    SQLite's readers never block, and in threads they would contend for the GIL at every row.
    """
    if service.database.is_remote:
        return await run_in_threadpool(read, *args, **kwargs)
    return read(*args, **kwargs)
