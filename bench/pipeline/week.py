"""The mobility paper's workload: 2,060 simulated taxis on Chengdu's roads, in the Wuhan layout.

python bench/pipeline/week.py simulate DIRECTORY DAYS   write the input of the other two commands
python bench/pipeline/week.py rivals DIRECTORY          compare the first week with both baselines
python bench/pipeline/week.py growth DIRECTORY          add a day to 7 days, and to all earlier days

`rivals` installs FMM into a separate Python 3.12 environment, since `fastmm` has no later wheel.
"""

import json
import os
import runpy
import sys
from dataclasses import replace
from pathlib import Path

import floors
import interfaces
import platformdirs
from harness import (
    DATA,
    create_temporary_home,
    fetch_bytes_per_fix,
    fetch_rows,
    fetch_step_seconds,
    measure_command,
)

ROADS = DATA / "roads/chengdu.osm.pbf"
BASELINES_DIRECTORY = Path(__file__).with_name("baselines")


def simulate_days(directory, day_count):
    from fleettopics.mapmatch.roads import read_roads
    from fleettopics.simulate.files import write_days
    from fleettopics.simulate.fleet import Fleet
    from fleettopics.simulate.plan import PAPER_WEEK

    roads = read_roads(ROADS)
    fleet = Fleet(
        roads.links, replace(PAPER_WEEK, days=int(day_count)), banned_turns=roads.banned_turns
    )
    write_days(fleet, directory, "wuhan")


def run_fleettopics(label, files):
    measurement, steps = measure_command("run", *files, "--roads", ROADS), fetch_step_seconds()
    totals = fetch_rows(
        "select sum(records)::bigint, sum(trips)::bigint, sum(matched)::bigint from daily_summary"
    )
    print(f"{label}: {measurement}; fixes, trips, matched {totals[0]}; {steps}", flush=True)
    return measurement.seconds, steps


def install_fmm():
    """Install `fastmm` if necessary, and return the path of its Python interpreter."""
    jobs = runpy.run_path(Path(__file__).parents[1] / "matching" / "jobs.py")
    environment = platformdirs.user_cache_path("fleettopics") / "fmm"
    return jobs["install_peer_environment"](environment, [jobs["FMM_PACKAGE"], "numpy"])


def compare_baselines(directory):
    os.environ["FMM_PYTHON"] = str(install_fmm())
    with create_temporary_home() as temporary_directory:
        week = temporary_directory / "week"
        week.mkdir()
        for path in sorted(directory.iterdir())[:7]:
            (week / path.name).symlink_to(path.resolve())
        fleettopics_seconds, _ = run_fleettopics("fleettopics", [week])
        print("bytes a fix:", fetch_bytes_per_fix())
        for name in ("best", "plain"):
            times_path = temporary_directory / f"{name}.json"
            measurement = measure_command(
                "-O",
                BASELINES_DIRECTORY / f"{name}.py",
                week,
                ROADS,
                times_path,
                program=sys.executable,
            )
            steps = json.loads(times_path.read_text())
            total = sum(steps.values())
            print(
                f"{name}: {total:,.0f} s, {total / fleettopics_seconds:,.1f}x ours; "
                f"ran in {measurement}; {steps}",
                flush=True,
            )
        print(
            "best's fixes, trips, matched:",
            fetch_rows(
                "select count(*), (select count(*) from best.trip), count(link_id) "
                "from best.matched"
            ),
        )


def benchmark_growth(directory):
    files = sorted(directory.iterdir())
    for day_count in (7, len(files) - 1):
        with create_temporary_home():
            run_fleettopics(f"{day_count} days", files[:day_count])
            seconds, steps = run_fleettopics("one more day", files[: day_count + 1])
            print(f"  without topics: {seconds - steps['topics']:.1f} s", flush=True)
            floors.main("fleet")
            interfaces.main("fleet")


if __name__ == "__main__":
    action, directory, *arguments = sys.argv[1:]
    {"simulate": simulate_days, "rivals": compare_baselines, "growth": benchmark_growth}[action](
        Path(directory), *arguments
    )
