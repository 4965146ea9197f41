"""The conventional baseline: pandas, to_postgis, LeuvenMapMatching and scikit-learn.

python -O plain.py GPS_DIRECTORY ROADS TIMES.json

Loading and matching are timed on samples and extrapolated. Trips and documents count as zero
seconds, and the topics are fitted on the `word` table that best.py wrote.
"""

import sys
from itertools import pairwise
from pathlib import Path

import common
import geopandas as gpd
import pandas as pd
import psycopg
import sqlalchemy
from common import time_step
from leuvenmapmatching.map.inmem import InMemMap
from leuvenmapmatching.matcher.distance import DistanceMatcher
from projection import project_to_metres
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer

SAMPLE_ROW_COUNT = 300_000
SAMPLE_VEHICLE_COUNT, SAMPLE_FIXES_PER_VEHICLE = 8, 50


def build_road_map(links):
    nodes, graph = {}, {}
    for link in links.iter_rows(named=True):
        line = [point[::-1] for point in project_to_metres(link["lon"], link["lat"])]
        node_ids = [nodes.setdefault(point, len(nodes)) for point in line]
        for node_id, point in zip(node_ids, line, strict=True):
            graph.setdefault(node_id, (point, []))
        for start, end in pairwise(node_ids):
            if start != end:
                graph[start][1].append(end)
                if not link["oneway"]:
                    graph[end][1].append(start)
    return InMemMap("roads", use_latlon=False, use_rtree=True, index_edges=True, graph=graph)


if __name__ == "__main__":
    gps, roads, times_path = map(Path, sys.argv[1:])
    engine = sqlalchemy.create_engine(
        "postgresql+psycopg://", creator=lambda: psycopg.connect(common.build_conninfo("public"))
    )
    total_fix_count = pd.read_sql("select count(*) from best.fix", engine).iloc[0, 0]
    with time_step("load"):
        fixes = pd.read_csv(
            min(gps.iterdir()), sep="\t", header=0, names=common.COLUMNS, nrows=SAMPLE_ROW_COUNT
        )
        fixes["time"] = pd.to_datetime(fixes["time"], format=common.DATE_FORMAT).dt.tz_localize(
            common.TIMEZONE
        )
        points = gpd.GeoDataFrame(
            fixes, geometry=gpd.points_from_xy(fixes.lon, fixes.lat), crs=4326
        )
        points.to_postgis("plain_fix", engine, schema="public")
    common.step_seconds["load"] *= total_fix_count / len(fixes)
    with time_step("preparing Leuven"):
        network = build_road_map(common.read_links(roads))
    matched_fix_count = 0
    for vehicle in fixes["vehicle"].value_counts().index[:SAMPLE_VEHICLE_COUNT]:
        trace = fixes[fixes["vehicle"] == vehicle].head(SAMPLE_FIXES_PER_VEHICLE)
        path = [point[::-1] for point in project_to_metres(trace.lon, trace.lat)]
        matcher = DistanceMatcher(
            network,
            max_dist=200,
            max_dist_init=60,
            obs_noise=15,
            obs_noise_ne=100,
            dist_noise=100,
            non_emitting_states=True,
            max_lattice_width=10,
        )
        with time_step("match"):
            matcher.match(path)
        # Count every fix even if the matcher stopped early, which underestimates its time.
        matched_fix_count += len(path)
    common.step_seconds["match"] *= total_fix_count / matched_fix_count
    with time_step("topics"):
        documents_query = """select period, string_agg(link_id::text, ' ') as text
            from best.word group by period, vehicle"""
        for _, period in pd.read_sql(documents_query, engine).groupby("period"):
            counts = CountVectorizer().fit_transform(period["text"])
            LatentDirichletAllocation(
                10, doc_topic_prior=0.01, topic_word_prior=0.01, random_state=0
            ).fit(counts)
    common.save_times(times_path)
