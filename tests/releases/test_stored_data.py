"""What each release stored opens whole, on both databases."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from alembic import command, config
from sqlalchemy import JSON, MetaData, create_engine, func, select, text, type_coerce

import itemtune
from itemtune_service import database
from itemtune_service.database.repositories.trials import build_trial_spec
from itemtune_service.database.tables import Study, Trial
from itemtune_service.schemas.study_spec import StudySpec
from itemtune_trainer.models.registry import get_family
from itemtune_trainer.models.sgns.parameters import SgnsParameters
from itemtune_trainer.models.sgns.training.training_run import TrainingRun
from itemtune_workers.messages import TrialJob
from itemtune_workers.tasks.dispatch import execute_job
from tests.support.api_harness import serve_api


def copy_to_postgresql(sqlite_path, url):
    """Create the schema of the SQLite file's revision at `url`, and copy all rows there."""
    source, destination = create_engine(f"sqlite:///{sqlite_path}"), create_engine(url)
    with source.connect() as reader, destination.begin() as writer:
        settings = config.Config(attributes={"connection": writer})
        scripts = Path(database.__file__).with_name("migrations")
        settings.set_main_option("script_location", str(scripts))
        command.upgrade(settings, reader.scalar(text("SELECT version_num FROM alembic_version")))
        (metadata := MetaData()).reflect(reader, only=lambda name, _: name != "alembic_version")
        for table in metadata.sorted_tables:
            for row in reader.execute(select(table)).mappings():
                writer.execute(
                    table.insert().values({k: v for k, v in row.items() if v is not None})
                )
            for column in table.primary_key:
                sequence = func.pg_get_serial_sequence(table.name, column.name)
                if writer.scalar(select(sequence)):
                    writer.execute(select(func.setval(sequence, func.max(column))))
    source.dispose()
    destination.dispose()


@pytest.fixture(params=["sqlite", "postgresql"])
def upgraded(request, release):
    """Today's service on the release's home directory."""
    home, url = release.root / "home", None
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").create_database()
        copy_to_postgresql(home / "itemtune.db", url)
    with serve_api(home=home, database_url=url) as harness:
        yield harness


def assert_contains(actual, expected, path=""):
    """Assert that JSON has all of `expected`. Objects may have further fields."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in actual, f"{path}.{key}"
            assert_contains(actual[key], value, f"{path}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, (actual_value, value) in enumerate(zip(actual, expected, strict=True)):
            assert_contains(actual_value, value, f"{path}[{index}]")
    else:
        assert actual == pytest.approx(expected, abs=1e-5), path


def run_until_completed(harness, study_id):
    """Return the jobs that ran."""
    jobs = []
    while harness.get_study(study_id)["state"] in ("queued", "running"):
        harness.run_round()
        while harness.cluster.running_tasks:
            jobs.append(harness.cluster.running_tasks[0].job)
            harness.finish_task()
    assert harness.get_study(study_id)["state"] == "completed"
    return jobs


def test_every_response_keeps_its_fields_and_values(release, upgraded):
    for path, expected in release.responses.items():
        assert_contains(upgraded.admin.get(path).raise_for_status().json(), expected, path)
    assert upgraded.create_client(release.member_token).get("/me").json()["name"] == "analyst"
    for name in ("grid", "auto"):
        for resource in ("report.html", "files/trials.csv", "files/optuna.log", "effects"):
            path = f"/studies/{release.studies[name]}/{resource}"
            assert upgraded.admin.get(path).status_code == 200, path


def test_stored_models_recommend_as_before(release, upgraded):
    for name, model_id in release.models.items():
        request = {"item": release.query_item}
        response = upgraded.admin.post(f"/models/{model_id}/recommendations", json=request)
        assert_contains(response.json(), release.recommendations[name], name)
        table = upgraded.admin.get(f"/models/{model_id}/files/top_k.csv").raise_for_status()
        assert release.query_item in table.text
    request = {"study": release.studies["grid"], "top_k": 5}
    model = upgraded.admin.post("/models", json=request).json()
    assert (model["id"], model["state"]) == (release.models["export"], "ready")


def test_a_stored_dataset_trains_a_new_model(release, upgraded):
    model_id = upgraded.admin.post("/models", json={"study": release.studies["auto"]}).json()["id"]
    upgraded.restart_scheduler()
    upgraded.run_until_idle()
    manifest = upgraded.admin.get(f"/models/{model_id}").json()["manifest"]
    assert manifest["import_options"] == {"session": "visit", "collapse_repeats": True}
    expected_items = release.responses[f"/models/{release.models['export']}/items"]
    assert upgraded.admin.get(f"/models/{model_id}/items").json() == expected_items


def test_a_paused_studys_checkpoint_is_found_and_accepted(release, upgraded, monkeypatch):
    study_id = release.studies["paused"]
    upgraded.admin.post(f"/studies/{study_id}/resume").raise_for_status()
    upgraded.restart_scheduler(cores=1)
    while not upgraded.cluster.running_tasks:
        upgraded.run_round()
    with upgraded.service.database.begin_read() as db:
        trial = build_trial_spec(db.trial_listing.get_by_number(study_id, 0), SgnsParameters)
    epochs = trial.parameters.epochs
    parameters = replace(trial.parameters, epochs=2 * epochs)
    promoted = replace(trial, parameters=parameters, resume_from=epochs)

    get_family().warm_up(parameters)
    monkeypatch.delattr(
        TrainingRun, "initialize_weights"
    )  # only a training without a checkpoint calls it
    job = replace(upgraded.cluster.running_tasks[0].job, trial=promoted)
    assert execute_job(job).result.evaluations


def test_a_paused_study_resumes_and_completes(release, upgraded):
    study_id = release.studies["paused"]
    upgraded.admin.post(f"/studies/{study_id}/resume").raise_for_status()
    upgraded.restart_scheduler(cores=1)
    run_until_completed(upgraded, study_id)

    trials = upgraded.list_trials(study_id)
    earlier_trials = release.responses[f"/studies/{study_id}/trials"]["items"]
    assert_contains(trials[: len(earlier_trials)], earlier_trials)
    assert len(trials) == 40
    assert upgraded.admin.get(f"/studies/{study_id}/report").json()["rows"]["best"]["params"]


def test_a_reopened_study_trains_nothing_twice(release, upgraded):
    with upgraded.service.database.begin_read() as db:
        trials = db.session.scalars(select(Trial)).all()
    digests = [build_trial_spec(trial, SgnsParameters).digest for trial in trials]
    assert digests == [trial.digest for trial in trials]

    study_id = release.studies["grid"]
    upgraded.admin.patch(f"/studies/{study_id}", json={"search": {"trials": 1000}})
    upgraded.restart_scheduler()
    assert not [job for job in run_until_completed(upgraded, study_id) if isinstance(job, TrialJob)]
    report = upgraded.admin.get(f"/studies/{study_id}/report").json()
    assert_contains(report["rows"], release.responses[f"/studies/{study_id}/report"]["rows"])


def test_a_stored_spec_has_the_same_request_digest(upgraded):
    with upgraded.service.database.begin_read() as db:
        for study in db.session.scalars(select(Study)):
            request = db.session.scalar(
                select(type_coerce(Study.spec, JSON)).filter_by(id=study.id)
            )
            assert StudySpec.model_validate(request).compute_digest() == study.request_digest
            assert (study.spec.protocol.ties, study.spec.reranker) == ("file_order", False)
            assert study.objective == request["protocol"]["objective"]


def test_a_new_upload_is_read_again(release, upgraded):
    files = {"file": (release.root / "data/log.csv"), "side": (release.root / "data/side.csv")}
    response = upgraded.admin.post(
        "/datasets",
        files={field: (path.name, path.read_bytes()) for field, path in files.items()},
        data={"session": "visit", "collapse_repeats": "true"},
    )
    assert response.json()["state"] == "importing"
    assert response.json()["id"] != release.dataset


def test_exports_load_and_recommend_as_before(release):
    for name, expected in release.recommendations.items():
        recommendations = itemtune.load(release.root / name).recommend(release.query_item)
        assert_contains([each._asdict() for each in recommendations], expected, name)
    exported_vectors = pq.read_table(release.root / "export/vectors.parquet")["item_vector"]
    _, item_vectors = itemtune.load(release.root / "export").get_index_vectors()
    np.testing.assert_allclose(item_vectors, exported_vectors.to_pylist(), atol=1e-6)
