"""Compute the figures that docs/styles.md compares with the papers', from ../shared/data.

Usage: python bench/styles/papers.py [loureiro] [dixit] [li] [mclaurin]
"""

import sys
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import fleettopics
from fleettopics.mapmatch.roads import read_roads
from fleettopics.models.driving.drives import cut_drives
from fleettopics.models.driving.patterns import fit_patterns
from fleettopics.models.driving.trips import STYLES, fit_trips
from fleettopics.models.topics.evaluation import compute_mean_matched_cosine
from fleettopics.simulate.city import write_city
from fleettopics.simulate.styles import simulate_drives
from fleettopics.sql.bulk import query_frame
from fleettopics.steps.driving.from_files import FileInput

DATA_DIRECTORY = Path(__file__).parents[3] / "shared/data"
dataset = fleettopics.connect(schema="bench_papers")


def run_query(text: str) -> pl.DataFrame:
    with dataset.open_reader() as connection:
        return query_frame(connection, text)


def fit_method(method: str, path: Path, **options: object) -> str:
    dataset.styles(method, path, **options)
    return run_query(f"select summary from style_model where method = '{method}'").item()


def reproduce_loureiro() -> None:
    path = DATA_DIRECTORY / "idreams/labelled-trips.csv.gz"
    scores_query = "select style, distance_km from trip_style order by trip::integer"
    print(fit_method("trips", path, recipe="paper"), run_query("select * from trip_clustering"))
    published_labels = pl.read_csv(path, columns=["target"])["target"]
    print(
        "adjusted Rand with the author's",
        adjusted_rand_score(run_query(scores_query)["style"], published_labels),
    )
    medians = run_query(scores_query).group_by("style").agg(pl.len(), pl.median("distance_km"))
    print(medians, fit_method("trips", path, compare=False))
    styles, distance_km = run_query(scores_query)
    print(run_query(scores_query).group_by("style").agg(pl.len(), pl.median("distance_km")))
    print(
        "AUC of length", {str(s): round(roc_auc_score(styles == s, distance_km), 3) for s in STYLES}
    )
    with dataset.open_writer("bench") as context:
        trips = FileInput(context, [path]).read_trip_table()
    refits = [
        fit_trips(
            trips.sample(fraction=1, with_replacement=True, seed=seed), compare=False, seed=seed
        )
        .model.score_table(trips)["trip_style"]["style"]
        .to_numpy()
        for seed in range(6)
    ]
    agreement = [adjusted_rand_score(*pair) for pair in combinations(refits, 2)]
    print(
        f"adjusted Rand across resamples: mean {np.mean(agreement):.3f}, min {min(agreement):.3f}"
    )


def reproduce_dixit() -> None:
    print(fit_method("following", DATA_DIRECTORY / "ngsim/i80-pairs.csv.gz"))
    print(run_query("select * from following_style").pivot("feature", index="style", values="mean"))
    print(run_query("select style, count(*) from vehicle_following_style group by style"))


def reproduce_li() -> None:
    for name in ("drives/chicago", "drives/columbus.csv.gz", "drives"):
        topics = []
        for seed in range(3):
            summary = fit_method("states", DATA_DIRECTORY / name, seed=seed)
            cells = run_query("select * from driving_state_behaviour order by state, behaviour")
            topics.append(cells["probability"].to_numpy().reshape(cells["state"].max(), -1))
        min_cosine = min(compute_mean_matched_cosine(*pair) for pair in combinations(topics, 2))
        print(
            name,
            summary,
            f"minimum cosine of two seeds {min_cosine:.3f}",
            run_query("table driving_state"),
        )


def reproduce_mclaurin() -> None:
    profiles = ("calm", "aggressive") * 13
    with tempfile.TemporaryDirectory() as directory:
        fleet = simulate_drives(read_roads(write_city(Path(directory)).roads).links, profiles)
    seconds = pl.col("time").dt.epoch("s")
    drives = cut_drives(fleet.with_columns(seconds=seconds).rename({"time": "local_time"}))

    def evaluate_labels(labels: object, patterns: int | None) -> pl.DataFrame:
        table = pl.DataFrame({"driver": fleet["driver"].unique().sort(), "label": labels})
        metrics = fit_patterns([drives], labels=table, patterns=patterns).tables[
            "pattern_classifier"
        ]
        return metrics.filter(label="aggressive")

    print(evaluate_labels(profiles, None))
    shuffled = pl.concat(
        evaluate_labels(np.random.default_rng(s).permutation(profiles), 10) for s in range(5)
    )
    print(
        shuffled.group_by("classifier", "features").agg(pl.col("auc").round(2), mean=pl.mean("auc"))
    )


if __name__ == "__main__":
    pl.Config(tbl_rows=20, tbl_cols=12, tbl_width_chars=140, fmt_table_cell_list_len=9)
    papers = {
        "loureiro": reproduce_loureiro,
        "dixit": reproduce_dixit,
        "li": reproduce_li,
        "mclaurin": reproduce_mclaurin,
    }
    for name in sys.argv[1:] or papers:
        papers[name]()
