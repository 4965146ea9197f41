"""Fit the four style methods on simulated drivers, for the demo."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from fleettopics.pipeline.context import Context
from fleettopics.settings.styles import StyleSettings
from fleettopics.simulate import styles as simulated_styles
from fleettopics.steps.demo.directory import DemoDirectory
from fleettopics.steps.driving.methods import METHOD_RUNNERS
from fleettopics.steps.roads.store import read_stored_roads


def fit_demo_styles(context: Context, directory: DemoDirectory) -> None:
    """Write simulated drives on the dataset's roads, and fit each method that has no model."""
    fitted_methods = {
        method for (method,) in context.connection.execute("select method from style_model")
    }
    if fitted_methods >= set(METHOD_RUNNERS):
        return
    with directory.stage_files() as staging:
        _write_files(context, staging)
    drives, pairs, labels, weather = _list_files(directory.path)

    settings = StyleSettings.model_validate(
        {"labels": labels, "weather": weather, "states": 4, "patterns": 5}
    )
    styles_context = replace(
        context, settings=context.settings.model_copy(update={"styles": settings})
    )
    for method, run_method in METHOD_RUNNERS.items():
        if method not in fitted_methods:
            run_method(styles_context, [pairs if method == "following" else drives])


def _list_files(root: Path) -> list[Path]:
    names = ("drives", "car-following", "labels", "weather")
    return [root / "styles" / f"{name}.csv" for name in names]


def _write_files(context: Context, root: Path) -> None:
    drives, pairs, labels, weather = _list_files(root)
    drives.parent.mkdir()
    fleet = simulated_styles.simulate_drives(read_stored_roads(context.connection).links)
    fleet.drop("profile").write_csv(drives, datetime_format="%Y-%m-%d %H:%M:%S")
    is_aggressive = pl.col("profile").is_in(["aggressive", "risky"])
    label = pl.when(is_aggressive).then(pl.lit("hurried")).otherwise(pl.lit("unhurried"))
    fleet.select("driver", label=label).unique(maintain_order=True).write_csv(labels)
    simulated_styles.simulate_car_following().drop("style").write_csv(pairs)
    simulated_styles.build_weather_table().write_csv(weather)
