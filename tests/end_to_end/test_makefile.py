"""How `make` chooses an interpreter. The call to pip is replaced, so nothing is installed."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.servers import require_executable

ROOT = Path(__file__).parents[2]
VERSION = (ROOT / ".python-version").read_text().strip()


@pytest.fixture
def checkout(tmp_path: Path) -> Path:
    """Return a checkout whose `bin`, the whole PATH, has only failing shims, like pyenv's."""
    for name in ("Makefile", ".python-version", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    (tmp_path / "bin").mkdir()
    for name in ("cat", "touch"):
        (tmp_path / "bin" / name).symlink_to(require_executable(name))
    for name in ("python3", f"python{VERSION}"):
        (tmp_path / "bin" / name).symlink_to(require_executable("false"))
    return tmp_path


def run_make(checkout: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [require_executable("make"), ".venv/installed", "PIP_INSTALL=-c pass"],
        cwd=checkout,
        env={"PATH": f"{checkout}/bin:{checkout}/other-bin", "HOME": str(checkout)},
        capture_output=True,
        text=True,
    )


def test_without_the_required_python_make_says_how_to_install_it(checkout: Path) -> None:
    completed_process = run_make(checkout)
    assert completed_process.returncode != 0
    assert f"uv python install {VERSION}" in completed_process.stderr
    assert not (checkout / ".venv").exists()


@pytest.mark.parametrize(
    "location", [f"other-bin/python{VERSION}", f".pyenv/versions/{VERSION}.1/bin/python3"]
)
def test_make_finds_python_behind_a_shim_and_replaces_an_unusable_venv(
    checkout: Path, location: str
) -> None:
    (checkout / location).parent.mkdir(parents=True)
    (checkout / location).symlink_to(Path(sys.executable).resolve())
    (checkout / ".venv" / "bin").mkdir(parents=True)
    (checkout / ".venv" / "bin" / "python").symlink_to(require_executable("false"))
    (checkout / ".venv" / "installed").touch()
    (checkout / ".venv" / "installed-test").touch()

    assert run_make(checkout).returncode == 0
    version = subprocess.check_output([checkout / ".venv/bin/python", "--version"], text=True)
    assert version.startswith(f"Python {VERSION}.")
    assert not (checkout / ".venv" / "installed-test").exists()
    assert "is up to date" in run_make(checkout).stdout
