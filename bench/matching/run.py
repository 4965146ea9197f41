"""Compare our matcher with FMM, OSRM, Valhalla and LeuvenMapMatching on the same data.

python bench/matching/run.py [--parts links routes speed] [--matchers fleettopics osrm …]
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cases
import numpy as np
import platformdirs
import scores
from configurations import MATCHER_CONFIGS, MatcherConfig
from jobs import run_job

from fleettopics.simulate.plan import FleetPlan

INTERVALS = [1, 10, 30, 60]
LEUVEN_SAMPLE = 1_000
CITY_WIDE = {"days": 1, "topic_radius_m": 800, "trip_m": 2_000, "noise_m": 8}


def get_link_cases(data: Path) -> dict:
    """Return the accuracy cases. Chengdu and Monaco were not used to tune the matcher."""
    chengdu = FleetPlan(taxis=30, interval_s=30, **CITY_WIDE)
    monaco = FleetPlan(taxis=20, days=1, interval_s=15)
    return {
        "sf-40s": partial(cases.load_truth_case, data, "sf-40s"),
        "porto-15s": partial(cases.load_truth_case, data, "porto-15s"),
        "chengdu-30s": partial(cases.simulate_case, data / "roads/chengdu.osm.pbf", chengdu),
        "monaco-15s": partial(cases.simulate_case, data / "roads/monaco.osm.pbf", monaco),
    }


def get_speed_cases(data: Path) -> dict:
    porto = partial(cases.simulate_case, data / "porto/roads.osm.pbf")
    return {
        "sf-real": partial(cases.load_san_francisco_case, data, taxis=50),
        "porto-sim-15s": partial(porto, FleetPlan(taxis=1_100, interval_s=15, **CITY_WIDE)),
        "porto-sim-1s": partial(porto, FleetPlan(taxis=75, interval_s=1, **CITY_WIDE)),
    }


def measure_link_accuracy(config: MatcherConfig, case: cases.Case, job: partial) -> Iterator[str]:
    fixes = case.fixes[:LEUVEN_SAMPLE] if config.name == "leuven" else case.fixes
    is_stop = fixes["stop"].to_numpy()
    runs = [(fixes.drop(cases.SENSORS), options) for options in config.options]
    runs += [(fixes, options) for options in config.with_sensors]
    for (run_fixes, options), run in zip(runs, job(case.roads, runs)["runs"], strict=True):
        lon, lat, link, confidence = np.array(run["positions"]).T
        is_correct = scores.is_on_true_link(fixes, lon, lat)
        text = f"right {is_correct.mean():.2%}, at stops {is_correct[is_stop].mean():.1%}"
        if not np.isnan(link).all():
            is_link_correct = scores.is_on_true_link(
                fixes, *scores.move_inside_link(case.roads, link, lon, lat)
            )
            text += f"; link named {is_link_correct.mean():.2%}"
            text += f", at stops {is_link_correct[is_stop].mean():.1%}"
        if not np.isnan(confidence).all():
            bands = scores.compute_calibration(confidence, is_correct)
            text += "; confidence " + ", ".join(
                f"{mean_confidence:.2f}: {accuracy:.3f}" for mean_confidence, accuracy in bands
            )
        sensors = "all sensors" if "heading" in run_fixes.columns else "positions only"
        yield f"{fixes.height:,} fixes, {sensors} {options or ''}: {text}"


def measure_speed(config: MatcherConfig, case: cases.Case, job: partial) -> Iterator[str]:
    fixes = case.fixes[: config.speed_sample]
    result = job(case.roads, [(fixes, config.options[0])], scored=False)
    yield (
        f"{fixes.height:,} fixes: {fixes.height / result['runs'][0]['match_s']:,.0f} a CPU-second; "
        f"prepared in {result['prepare_s']:.1f} CPU-s; peak {result['peak_mb']:,.0f} MB"
    )


def measure_route_mismatch(config: MatcherConfig, data: Path, job: partial) -> Iterator[str]:
    intervals = INTERVALS[-1:] if config.name == "leuven" else INTERVALS
    options = [{"lines": True}] if config.adapter == "fleettopics" else config.options
    errors = []
    for track in sorted(data.glob("kubicka/*.track.gz")):
        case = cases.load_kubicka_case(track, intervals)
        runs = job(case.roads, [(case.fixes, run_options) for run_options in options])["runs"]
        errors.append(
            [
                [
                    scores.compute_route_mismatch(case.true_route, run["lines"][interval])
                    for interval in intervals
                ]
                for run in runs
            ]
        )
    for run_options, (mismatch, length) in zip(
        options, np.transpose(errors, (1, 3, 2, 0)), strict=True
    ):
        figures = zip(
            intervals, (mismatch / length).mean(1), mismatch.sum(1) / length.sum(1), strict=True
        )
        yield f"{run_options}: " + "; ".join(
            f"{interval} s mean {mean:.2%} pooled {pooled:.2%}"
            for interval, mean, pooled in figures
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--parts", nargs="+", default=["links", "routes", "speed"])
    parser.add_argument(
        "--matchers", nargs="+", default=[config.name for config in MATCHER_CONFIGS]
    )
    parser.add_argument("--sets", nargs="+", help="only these sets of the links and speed parts")
    environment = platformdirs.user_cache_path("fleettopics") / "peers"
    parser.add_argument("--environment", type=Path, default=environment, help="for the peers")
    args = parser.parse_args()
    parts = {
        "links": (measure_link_accuracy, get_link_cases(args.data)),
        "routes": (measure_route_mismatch, {"kubicka": lambda: args.data}),
        "speed": (measure_speed, get_speed_cases(args.data)),
    }
    for part in args.parts:
        measure, sets = parts[part]
        for name, load in sets.items():
            if args.sets and part != "routes" and name not in args.sets:
                continue
            case = load()
            for config in (config for config in MATCHER_CONFIGS if config.name in args.matchers):
                job = partial(run_job, config.adapter, args.environment, config.settings)
                for line in measure(config, case, job):
                    print(part, name, config.name, line, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
