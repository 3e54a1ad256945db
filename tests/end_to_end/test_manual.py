"""The manual's `sh`, `python` and `yaml` blocks work as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from itemtune_service.schemas.study_spec import StudySpec
from itemtune_trainer.models.sgns.parameters import SgnsParameters
from tests.support.servers import require_gensim
from tests.support.service_process import build_environment

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def extract_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)


@pytest.fixture
def run_blocks(service_process, tmp_path):
    for name in ("examples", ".venv"):
        (tmp_path / name).symlink_to(ROOT / name)
    variables = build_environment(
        PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        ITEMTUNE_HOME=service_process.home,
        ITEMTUNE_URL=service_process.url,
        ITEMTUNE_TOKEN=service_process.token,
    )

    def run_page_blocks(page, language):
        script = "".join(extract_blocks(page, language))
        script = script.replace("http://127.0.0.1:8000", service_process.url)
        interpreter = ["bash", "-ec"] if language == "sh" else [sys.executable, "-c"]
        process = subprocess.run(
            [*interpreter, script], cwd=tmp_path, env=variables, capture_output=True, text=True
        )
        assert process.returncode == 0, process.stderr
        return process.stdout

    return run_page_blocks


def test_the_readmes_commands_run(run_blocks):
    assert "It beats the defaults" in run_blocks("README.md", "sh")


def test_the_tutorial_runs(run_blocks, tmp_path):
    require_gensim()
    output = run_blocks("docs/tutorial.md", "sh")
    assert output.count("shelf3-item") >= 4
    assert (tmp_path / "model" / "top_k.parquet").exists()
    assert "<html" in (tmp_path / "report.html").read_text()
    assert "The tuned model scores" in run_blocks("docs/tutorial.md", "python")
    assert (tmp_path / "export" / "items.bin").exists()


def test_the_example_study_is_valid():
    [yaml_text] = extract_blocks("docs/studies.md", "yaml")
    spec = StudySpec.model_validate(YAML(typ="safe").load(yaml_text) | {"dataset": "any"})
    assert set(spec.search_space.axes) == {"window", "ns_exponent", "subsample"}


def build_parameter_table():
    lines = ["| parameter | symbol | default | values | meaning |", "|---|---|---|---|---|"]
    for name, declaration in SgnsParameters.get_declarations().items():
        domain = declaration.describe_domain()
        cells = [
            f"`{name}`",
            declaration.symbol,
            str(declaration.default),
            domain,
            declaration.help,
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def test_the_parameter_table_matches_the_declarations():
    assert build_parameter_table() in (ROOT / "docs" / "studies.md").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
