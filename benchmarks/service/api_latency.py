"""List and status calls by 50 clients at once, with 300,000 trials stored.

    python -m benchmarks api_latency [--seconds 10] [--database URL]

The API has a process of its own. Clients first call twice a second each, as ours do while they
wait for a study; then each calls again as soon as it has its response.
"""

import argparse
import asyncio
import multiprocessing
import random
import time
from collections import defaultdict
from statistics import quantiles
from tempfile import TemporaryDirectory

import aiohttp
from sqlalchemy import insert, text

from benchmarks.service.scheduling import get_example_metrics
from itemtune.server import start_service
from itemtune_service.database.tables import Dataset, Study, Trial
from itemtune_service.schemas.responses import Progress
from itemtune_service.schemas.study_spec import StudySpec
from itemtune_service.service import Service
from itemtune_service.settings import Settings
from itemtune_trainer.models.sgns.parameters import DEFAULTS

CLIENT_COUNT = 50
TRIAL_COUNTS = [288_000] + [120] * 100
CALLS = {
    "status of the service": "/status",
    "status of a study": "/studies/0",
    "100 studies": "/studies",
    "100 trials, any page": "/studies/0/trials?cursor={cursor}",
    "100 trials by score": "/studies/0/trials?order=score&cursor={cursor}",
    "100 failed trials": "/studies/0/trials?state=failed",
}


def populate_database(service: Service) -> None:
    rng, common_columns = random.Random(0), {"name": "benchmark", "owner": "admin"}
    study = common_columns | {
        "dataset": "0",
        "request_digest": "",
        "spec": StudySpec(dataset="0"),
        "priority": 0,
        "progress": Progress(),
    }
    trial = {"final": False, "enqueued": False, "seed": 1, "scorings": [], "sample": 1}
    trial |= {"params": DEFAULTS.to_dict(), "metrics": get_example_metrics()}
    with service.database.begin_write() as db:
        db.add_row(Dataset(id="0", state="ready", options={}, **common_columns))
        for id, count in enumerate(TRIAL_COUNTS):
            db.add_row(Study(id=str(id), state="completed" if id else "running", **study))
            rows = [
                trial
                | {"study": str(id), "number": n, "digest": str(n), "score": rng.random()}
                | {"state": "completed" if n % 1000 else "failed"}
                for n in range(count)
            ]
            db.session.connection().execute(insert(Trial), rows)
        if service.database.engine.name == "postgresql":
            db.session.execute(text("ANALYZE"))  # as its autovacuum would have done meanwhile


def run_server(settings: Settings, pipe) -> None:
    with start_service(settings, with_scheduler=False) as (service, url):
        populate_database(service)
        pipe.send(url)
        pipe.recv()


async def measure_latencies(
    seconds: float, period: float, url: str, token: str
) -> dict[str, list[float]]:
    times, end = defaultdict(list), time.perf_counter() + seconds

    async def run_client(rng: random.Random) -> None:
        async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {token}"}) as http:
            await asyncio.sleep(rng.uniform(0, period))
            while (start_time := time.perf_counter()) < end:
                name = rng.choice(list(CALLS))
                path = CALLS[name].format(cursor=rng.randrange(TRIAL_COUNTS[0]))
                async with http.get(f"{url}/v1{path}", raise_for_status=True) as response:
                    await response.read()
                times[name].append(latency := time.perf_counter() - start_time)
                await asyncio.sleep(period - latency)

    await asyncio.gather(*(run_client(random.Random(seed)) for seed in range(CLIENT_COUNT)))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--database", help="the URL of an empty PostgreSQL database")
    arguments = parser.parse_args()
    with TemporaryDirectory() as home:
        settings = Settings(home=home, port=0, database_url=arguments.database)
        parent_pipe, child_pipe = multiprocessing.Pipe()
        server = multiprocessing.Process(target=run_server, args=(settings, child_pipe))
        server.start()
        child_pipe.close()
        try:
            access = parent_pipe.recv(), settings.admin_token_file.read_text()
            asyncio.run(measure_latencies(2, 0.5, *access))
            for period in (0.5, 0):
                times = asyncio.run(measure_latencies(arguments.seconds, period, *access))
                rate = sum(map(len, times.values())) / arguments.seconds
                print(f"A call each {period} s: {rate:.0f} a second. Median and 95th percentile:")
                for name in CALLS:
                    vigintiles = quantiles(times[name], n=20, method="inclusive")
                    print(
                        f"  {name:24}{1000 * vigintiles[9]:6.0f} ms{1000 * vigintiles[18]:6.0f} ms"
                    )
        finally:
            parent_pipe.send("stop")
            server.join()


if __name__ == "__main__":
    main()
