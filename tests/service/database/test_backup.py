"""The commands of docs/deployment.md, run while the service runs."""

import re
import subprocess
from pathlib import Path

from tests.support.api_harness import serve_api
from tests.support.servers import require_executable
from tests.support.service_process import build_environment, run_itemtune

MANUAL = Path(__file__).parents[3] / "docs" / "deployment.md"


def run_documented_commands(marker: str, directory: Path, **variables: object) -> None:
    """Run the `sh` block of the manual that contains `marker`."""
    blocks = re.findall(r"^```sh\n(.*?)^```", MANUAL.read_text(), re.S | re.M)
    [script] = [block for block in blocks if marker in block]
    is_postgresql = str(variables["ITEMTUNE_DATABASE_URL"]).startswith("postgresql")
    tools = Path(require_executable("pg_dump" if is_postgresql else "sqlite3")).parent
    shell_variables = build_environment(**variables)
    shell_variables["PATH"] += f":{tools}"
    subprocess.run(["sh", "-ec", script], cwd=directory, env=shell_variables, check=True)


def test_the_second_backup_keeps_reports_and_finishes_studies(harness, database_url, tmp_path):
    original, home, backups = harness.service.settings, tmp_path / "home", tmp_path / "backups"
    original_home = original.home
    if database_url.startswith("sqlite"):  # the default: in the home directory, with no URL
        (original_home := tmp_path / "original").mkdir()
        (original_home / "store").symlink_to(original.home / "store")
        (original_home / "itemtune.db").symlink_to(
            original.resolved_database_url.removeprefix("sqlite:///")
        )
        original_url = database_url = ""
    else:
        original_url = original.resolved_database_url
    backups.mkdir()

    def create_backup() -> Path:
        earlier_backups = set(backups.iterdir())
        run_documented_commands(
            "pg_dump", backups, ITEMTUNE_HOME=original_home, ITEMTUNE_DATABASE_URL=original_url
        )
        [backup] = set(backups.iterdir()) - earlier_backups
        return backup

    create_backup()
    finished, unfinished = harness.complete_study(), harness.start_study()
    harness.finish_task()
    backup = create_backup()
    assert not (backup / "store").is_symlink()
    harness.run_until_idle()

    restored_at = {"ITEMTUNE_HOME": home, "ITEMTUNE_DATABASE_URL": database_url}
    run_documented_commands("pg_restore", backups, backup=backup, **restored_at)
    assert "--reset" in run_itemtune("token", **restored_at).stderr
    assert run_itemtune("token", "--reset", **restored_at).returncode == 0
    with serve_api(home=home, database_url=database_url or None) as restored:
        assert restored.get_study(unfinished)["progress"]["completed"] == 1
        restored.restart_scheduler()
        restored.run_until_idle()
        report = f"/studies/{finished}/report"
        assert restored.admin.get(report).json() == harness.admin.get(report).json()
        metrics = [
            [t["metrics"] for t in each.list_trials(unfinished)] for each in (restored, harness)
        ]
        assert metrics[0] == metrics[1]
        for name, status in (("owner", 200), ("admin", 401)):  # only the local token was replaced
            token = getattr(harness, name).headers["authorization"].split()[1]
            assert restored.create_client(token).get("/me").status_code == status
