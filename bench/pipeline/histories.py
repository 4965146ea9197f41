"""Run many random histories of commands, and compare each with the reference run.

python bench/pipeline/histories.py [HISTORY_COUNT [FIRST_SEED]]
"""

import logging
import sys
import traceback
from collections import Counter
from pathlib import Path

import psycopg
from harness import create_temporary_home

from fleettopics.sql.embedded.server import EmbeddedServer

sys.path.append(str(Path(__file__).parents[2] / "tests" / "support"))
from history_machine import run_histories

HISTORIES_PER_SEED = 10


def main(history_count=500, first_seed=1):
    conninfo, totals, seed = EmbeddedServer().start(), Counter(), first_seed
    with psycopg.connect(conninfo, autocommit=True) as connection:  # the server is temporary
        connection.execute("alter system set fsync = off")
        # Use one SCRAM iteration: a history opens dozens of connections, and each hashes the
        # password.
        password = connection.info.password
        connection.execute(
            t"set scram_iterations = 1; alter role current_user password {password:l}"
        )
        connection.execute("select pg_reload_conf()")
    logging.disable(logging.WARNING)
    while totals["histories"] < history_count:
        statistics = Counter()
        try:
            run_histories(conninfo, HISTORIES_PER_SEED, seed, statistics)
        except Exception:
            totals["failed seeds"] += 1
            traceback.print_exc(limit=-4)
        totals += statistics
        print(f"after seed {seed}: {dict(sorted(totals.items()))}", flush=True)
        seed += 1
    return totals["failed seeds"]


if __name__ == "__main__":
    with create_temporary_home():
        sys.exit(bool(main(*map(int, sys.argv[1:]))))
