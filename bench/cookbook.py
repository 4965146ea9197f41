"""Time the cookbook's queries and the advice functions: python bench/cookbook.py [SCHEMA]."""

import runpy
import sys
import time
from pathlib import Path
from statistics import median

import fleettopics

COOKBOOK_MODULE = Path(__file__).parents[1] / "tests/support/cookbook.py"
RECIPES = runpy.run_path(str(COOKBOOK_MODULE))["read_recipes"]()
BUSIEST_LINK_QUERY = """
    select st_x(st_centroid(geom)), st_y(st_centroid(geom)) from link
    where link_id = (select mode() within group (order by link_id) from pickup)
"""


def main() -> None:
    schema = sys.argv[1] if len(sys.argv) > 1 else None
    with fleettopics.connect(schema=schema).open_reader() as connection:
        ((lon, lat),) = connection.execute(BUSIEST_LINK_QUERY)
        calls = {
            f"{function}, {radius} m round the busiest link": f"select * from {function}{arguments}"
            for function in ("best_pickups", "best_hails")
            for radius in (500, 2000)
            for arguments in [(lon, lat, "2025-06-06 18:00", radius)]
        }
        print("| query | rows | first, ms | median of 5, ms |\n|---|---|---|---|")
        for name, query in (RECIPES | calls).items():
            durations_ms = []
            for _ in range(5):
                start = time.perf_counter()
                rows = connection.execute(query).fetchall()
                durations_ms.append(1000 * (time.perf_counter() - start))
            print(f"| {name} | {len(rows)} | {durations_ms[0]:.0f} | {median(durations_ms):.0f} |")


if __name__ == "__main__":
    main()
