"""Write the archive of what a release stores: `python write_fixture.py VERSION.tar.xz`.

Run it with that release installed. It uses only the documented interfaces, on generated data.

| in the archive | content |
|---|---|
| `home/` | a home directory, exactly as the service left it |
| `export/`, `baseline_export/` | exports of a tuned model and of a counting baseline |
| `data/` | the generated input files |
| `openapi.json` | the OpenAPI document |
| `expected.json` | the ids of what is stored, and the release's responses about it |
"""

import json
import random
import re
import shutil
import subprocess
import sys
import tarfile
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

import itemtune

TOPIC_COUNT, TOPIC_SIZE, SESSION_COUNT = 6, 5, 500
QUERY_ITEM = "t0-i1"


def write_data(directory):
    """Write an event log and its side information. Return the last pair of every third session."""
    rng = random.Random(0)
    rows, last_pairs = ["visit,sku,time,title"], []
    for session in range(SESSION_COUNT):
        topic = int(TOPIC_COUNT * rng.random() ** 2)
        items = [
            f"t{topic if rng.random() < 0.7 else rng.randrange(TOPIC_COUNT)}-i{index}"
            for index in rng.sample(range(TOPIC_SIZE), rng.randint(3, TOPIC_SIZE))
        ]
        last_pairs.append(items[-2:])
        rows += [
            f"v{session},{item},{1_700_000_000 + 600 * session + 20 * step},Café {item}"
            for step, item in enumerate(items)
        ]
    side_rows = [f"t{t}-i{i},topic{t}" for t in range(TOPIC_COUNT) for i in range(TOPIC_SIZE)]
    directory.mkdir()
    (directory / "log.csv").write_text("\n".join(rows) + "\n", encoding="utf-8")
    (directory / "side.csv").write_text("\n".join(["item,topic", *side_rows]) + "\n")
    return last_pairs[::3]


@contextmanager
def run_service(home):
    command = [sys.executable, "-m", "itemtune", "serve", "--home", home, "--port", "0"]
    with subprocess.Popen([*command, "--cores", "1"], stderr=subprocess.PIPE, text=True) as process:
        try:
            matches = (re.search(r"listening on (\S+)", line) for line in process.stderr)
            url = next(filter(None, matches))[1]
            yield itemtune.Client(url, (home / "admin.token").read_text())
        finally:
            process.terminate()
            process.communicate()


def pause_during_halving(client, dataset_id):
    """Start a default search, and pause it once a trial has resumed from a checkpoint."""
    spec = {"dataset": dataset_id, "name": "paused", "search": {"trials": 40}, "seed": 3}
    study_id = client.create_study(spec)["id"]
    while not any(trial["trunk_from"] for trial in client.trials(study_id, state="completed")):
        time.sleep(0.005)
    client.pause(study_id)
    while client.study(study_id)["progress"]["running"]:
        time.sleep(0.05)
    assert client.study(study_id)["progress"]["stage"] == "search"
    return study_id


def populate_service(client, root):
    """Create users, a dataset, studies, models and exports. Return their ids."""
    client.call("POST", "/users", json={"name": "analyst", "role": "member", "max_cores": 4})
    token = client.call("POST", "/users/analyst/tokens", json={"name": "laptop"})["token"]
    test_pairs = write_data(root / "data")
    dataset_id = client.upload(
        root / "data/log.csv", side=root / "data/side.csv", session="visit", collapse_repeats=True
    )["id"]
    grid_spec = {
        "dataset": dataset_id,
        "name": "grid",
        "tags": ["spring"],
        "search": {"method": "grid"},
        "space": {
            "dim": 16,
            "window": [2, "all"],
            "ns_exponent": [0, 0.75],
            "model": ["sgns", "meta_original"],
            "scoring": ["cosine", "symmetric"],
        },
        "protocol": {"retrainings": 2, "cutoffs": [5], "test": test_pairs},
        "current": {"epochs": 3},
    }
    auto_spec = {"dataset": dataset_id, "name": "auto", "search": {"trials": 14}}
    studies = {spec["name"]: client.create_study(spec)["id"] for spec in (grid_spec, auto_spec)}
    for study_id in studies.values():
        client.wait(study_id)
    models = {
        "export": client.train(studies["grid"], top_k=5)["id"],
        "baseline_export": client.train(studies["grid"], row="next_item", top_k=5)["id"],
    }
    client.export(models["export"], root / "export", ["parquet", "word2vec-text", "top-k-csv"])
    client.export(models["baseline_export"], root / "baseline_export")
    studies["paused"] = pause_during_halving(client, dataset_id)
    return {"dataset": dataset_id, "studies": studies, "models": models, "member_token": token}


def record_responses(client, ids):
    paths = ["/users", "/users/analyst/tokens", "/datasets", "/studies", "/models"]
    for name, study_id in ids["studies"].items():
        resources = ["spec", "trials", "trials/0", "curve"]
        if name != "paused":
            resources.append("report")
        paths += [f"/studies/{study_id}/{resource}" for resource in resources]
    paths += [f"/models/{model_id}/items" for model_id in ids["models"].values()]
    return {
        "responses": {path: client.call("GET", path) for path in paths},
        "query_item": QUERY_ITEM,
        "recommendations": {
            name: client.recommend(model_id, QUERY_ITEM) for name, model_id in ids["models"].items()
        },
    }


def remove_machine_details(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main(archive_path):
    with TemporaryDirectory() as directory:
        root = Path(directory)
        with run_service(root / "home") as client:
            ids = populate_service(client, root)
            (root / "expected.json").write_text(json.dumps(ids | record_responses(client, ids)))
            openapi = httpx.get(f"{client.url}/openapi.json", trust_env=False)
            (root / "openapi.json").write_bytes(openapi.content)
        shutil.rmtree(root / "home/ray")  # Ray's own files, which each start writes again
        with tarfile.open(archive_path, "w:xz") as archive:
            for path in sorted(root.iterdir()):
                archive.add(path, path.name, filter=remove_machine_details)


if __name__ == "__main__":
    main(sys.argv[1])
