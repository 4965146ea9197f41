"""Kill runs at random times, and compare the next run's results with an uninterrupted run's.

python bench/pipeline/kills.py [KILLS]

Half of the runs start with an empty dataset, and half add two days to one loaded day. SIGKILL goes
to the database server with probability 0.2, and otherwise to the command.
"""

import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import psutil
from harness import COMMAND, create_temporary_home, measure_command

import fleettopics
from fleettopics.steps.demo import write_demo

sys.path.append(str(Path(__file__).parents[2] / "tests" / "support"))
from datasets import OVERNIGHT_PLAN, hash_results


def kill_server():
    pid_file = Path(os.environ["FLEETTOPICS_HOME"], "postgresql", "postmaster.pid")
    postmaster = psutil.Process(int(pid_file.read_text().split()[0]))
    postmaster.suspend()
    for process in [*postmaster.children(), postmaster]:
        os.kill(process.pid, signal.SIGKILL)


def main(kill_count, directory):
    town = write_demo(directory, OVERNIGHT_PLAN)
    layers = {"roads": town.roads, "zones": town.zones, "places": town.roads}
    arguments = [
        "run",
        *town.gps,
        *(argument for name, path in layers.items() for argument in (f"--{name}", path)),
    ]
    measure_command(*arguments, "--schema", "warm")
    duration_s = measure_command(*arguments, "--schema", "undisturbed").seconds
    expected = hash_results(fleettopics.connect(schema="undisturbed"))
    rng, kill_counts, mismatch_count = random.Random(0), Counter(), 0
    while kill_counts.total() < kill_count:
        if rng.random() < 0.5:
            fleettopics.connect().run(town.gps[0], **layers)
        run_process = subprocess.Popen(
            [COMMAND, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        time.sleep(rng.uniform(0, duration_s))
        was_running = run_process.poll() is None
        target = "server" if rng.random() < 0.2 else "command"
        if was_running:
            kill_server() if target == "server" else run_process.kill()
        log = run_process.communicate()[1]
        finished_steps = [
            line[20:].partition(":")[0] for line in log.splitlines() if line.endswith(" s")
        ]
        assert "Traceback" not in log, log
        dataset = fleettopics.connect()
        if was_running:
            kill_counts[
                target, f"after {finished_steps[-1]}" if finished_steps else "at the start"
            ] += 1
            dataset.run(*town.gps, **layers)
            mismatch_count += hash_results(dataset) != expected or bool(
                dataset.status()["stale_steps"]
            )
        with dataset.open_reader() as connection:
            connection.execute("drop schema fleet, fleet_private cascade")
    for (target, phase), count in sorted(kill_counts.items()):
        print(f"{count:4} kills of the {target} {phase}")
    print(
        f"{kill_count} kills, {mismatch_count} left results that differ from an undisturbed run's"
    )
    return mismatch_count


if __name__ == "__main__":
    with create_temporary_home() as temporary_directory:
        sys.exit(bool(main(int(sys.argv[1]) if sys.argv[1:] else 100, temporary_directory)))
