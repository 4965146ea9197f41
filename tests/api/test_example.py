import os
import subprocess
import sys
from pathlib import Path

import fleettopics

EXAMPLE = Path(__file__).parents[2] / "examples" / "morning_topics.py"


def test_example_script_prints_topics_and_writes_its_outputs(server, tmp_path):
    (tmp_path / "fleettopics.toml").write_text("[topics]\nrestarts = 2\n")
    result = subprocess.run(
        [sys.executable, EXAMPLE, tmp_path],
        cwd=tmp_path,
        env=os.environ | {"FLEETTOPICS_DATABASE": server},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    topics = fleettopics.connect(server, "example").read("link_topic")
    labels = topics.query("analysis == 'taxi' and period == 'morning'")["label"]
    assert len(labels) and all(label[:12] in result.stdout for label in labels)
    for name in ("town.qgz", "report.html", "results.gpkg", "results.gpkg.qgz"):
        assert (tmp_path / name).stat().st_size > 1000
