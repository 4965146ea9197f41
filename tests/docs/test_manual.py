"""The manual's commands, queries, settings and links work as written."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from psycopg.conninfo import make_conninfo

from fleettopics.settings import read_settings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def extract_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def test_documented_console_commands_succeed(server, reference_dataset, town, tmp_path):
    with reference_dataset.open_reader() as connection:
        connection.execute("create database manual")
    shutil.copytree(town.roads.parent, tmp_path, dirs_exist_ok=True)
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.defpath}",
        "FLEETTOPICS_DATABASE": make_conninfo(server, dbname="manual"),
    }
    command_count = 0
    for name in ("tutorial", "schedule", "server", "scale"):
        text = (ROOT / "docs" / f"{name}.md").read_text()
        for language, block in re.findall(r"^```(console|toml)\n(.*?)^```", text, re.M | re.S):
            if language == "toml":
                (tmp_path / "fleettopics.toml").write_text(block)
            for line in re.findall(r"^\$ (.*)", block, re.M):
                result = subprocess.run(
                    line, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True
                )
                assert result.returncode == 0, (line, result.stderr)
                command_count += 1

    assert command_count > 10
    assert {path.suffix for path in tmp_path.glob("fleet.*")} >= {".qgz", ".html", ".gpkg"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_docs_page_has_valid_queries_settings_and_links(page, reference_dataset, tmp_path):
    with reference_dataset.open_reader() as connection, connection.transaction(force_rollback=True):
        for statement in extract_code_blocks(page, "sql"):
            connection.execute(statement)
    for block in extract_code_blocks(page, "toml"):
        (tmp_path / "settings.toml").write_text(block)
        read_settings(tmp_path / "settings.toml")
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())

    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_relations_page_matches_the_database_comments(dataset):
    generator = runpy.run_path(str(ROOT / "docs" / "relations.py"))
    with dataset.open_reader() as connection:
        page = generator["render_page"](connection)

    assert page == generator["PAGE"].read_text(), "run `make docs`"
