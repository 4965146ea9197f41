"""From a DataFrame of fixes to the morning's topics, as tables, a map and a report.

python examples/morning_topics.py [OUTPUT_DIRECTORY]
"""

import sys
from pathlib import Path

import pandas as pd

import fleettopics
from fleettopics.steps.demo import TINY_PLAN, write_demo

output_directory = Path(sys.argv[1] if len(sys.argv) > 1 else "fleettopics-example")
town = write_demo(output_directory, TINY_PLAN)  # sample data; replace with your own files
fixes = pd.concat(map(pd.read_csv, town.gps))

dataset = fleettopics.connect(schema="example")
dataset.load_frame(fixes, "three days")
dataset.run(roads=town.roads, zones=town.zones)

print(dataset.read("daily_summary"), end="\n\n")

links = dataset.read(
    "select * from link_topic where analysis = %(analysis)s and period = %(period)s",
    {"analysis": "taxi", "period": "morning"},
)
links["km"] = links.to_crs(links.estimate_utm_crs()).length / 1000
print(links.groupby(["topic", "label"])["km"].sum().round(1), end="\n\n")

print(dataset.qgis(output_directory / "town.qgz"))
print(dataset.report(output_directory / "report.html"))
print(dataset.export(output_directory / "results.gpkg"))
