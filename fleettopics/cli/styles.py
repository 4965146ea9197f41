"""The four driving-style commands."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from fleettopics.cli.options import Command, ReadOptionsCommand, pass_dataset
from fleettopics.cli.summary import print_query
lazy from fleettopics.api.dataset import Dataset

# For each method: the files in sql/driving/cli_output/ that it prints, and its result relations.
_OUTPUT_QUERIES = {
    "states": ("model", "topic_counts", "states", "conditions", "aberrant"),
    "following": ("model", "cluster_counts", "following"),
    "patterns": ("model", "topic_counts", "patterns", "classifiers"),
    "trips": ("model", "clusterings", "trips", "profiles"),
}
_RELATIONS = {
    "states": "driver_state, fleet_state and aberrant_driver",
    "following": "vehicle_following_style, following_style and style_component",
    "patterns": "drive_pattern, driver_pattern and pattern_example",
    "trips": "trip_style, driver_profile, driving_event and link_style",
}

_engine_option = click.option(
    "--engine",
    type=click.Choice(["cvb0", "tomotopy", "sklearn"]),
    help="LDA engine. Default: cvb0.",
)


@click.group(name="styles")
def dispatch_styles_command() -> None:
    """Find driving styles, in FILES or else in the loaded GPS.

    Each command fits a model and stores it. From then on `run` scores new GPS with it.
    """


def _register_method(name: str) -> Callable[[Command], click.Command]:
    """Return a decorator that registers the subcommand `name`, with the shared options."""
    register = dispatch_styles_command.command(name=name, cls=ReadOptionsCommand)
    return lambda command: register(_add_method_options(command))


def _add_method_options(command: Command) -> Command:
    for decorator in (
        click.option("--score", is_flag=True, help="Score with the stored model; do not refit."),
        click.option("--seed", type=int, help="Seed of the random starts. Default: 0."),
        click.option(
            "--recipe",
            type=click.Choice(["default", "paper"]),
            help="paper: the published procedure.",
        ),
        click.argument("files", nargs=-1),
    ):
        command = decorator(command)
    return command


@_register_method("states")
@click.option("--states", type=int, help="Number of states. Default: chosen from the data.")
@click.option("--weather", metavar="FILE", help="A table of date (or time) and rain.")
@_engine_option
@pass_dataset
def fit_states(dataset: Dataset, **options: Any) -> None:
    """Driving states and each driver's mix of them (Li 2023)."""
    _run_method(dataset, "states", **options)


@_register_method("following")
@click.option("--units", metavar="feet|metres", help="Default: inferred from the vehicles' sizes.")
@pass_dataset
def fit_following(dataset: Dataset, **options: Any) -> None:
    """Car-following styles, from NGSIM files or the fleet's own pairs (Dixit 2024)."""
    _run_method(dataset, "following", **options)


@_register_method("patterns")
@click.option("--patterns", type=int, help="Number of patterns. Default: chosen by perplexity.")
@click.option("--labels", metavar="FILE", help="A table of driver (or trip) and label to predict.")
@_engine_option
@pass_dataset
def fit_patterns(dataset: Dataset, **options: Any) -> None:
    """Patterns of whole drives, and whether they predict labels (McLaurin 2014)."""
    _run_method(dataset, "patterns", **options)


@_register_method("trips")
@click.option("--normalise", type=click.Choice(["distance", "duration"]), help="Default: distance.")
@click.option("--events", metavar="A,B", help="The columns of a trip table that count events.")
@click.option(
    "--compare/--no-compare", default=None, help="Try the other clusterings too. Default: yes."
)
@pass_dataset
def fit_trip_styles(dataset: Dataset, **options: Any) -> None:
    """Non-aggressive, aggressive and risky trips, from harsh events (Loureiro 2023)."""
    _run_method(dataset, "trips", **options)


def _run_method(
    dataset: Dataset, method: str, files: Sequence[str], score: bool, **options: Any
) -> None:
    dataset.styles(method, *files, score=score, **options)
    for table in _OUTPUT_QUERIES[method]:
        print_query(dataset, f"driving/cli_output/{table}", heading="", method=method)
    click.echo(f"\nThe full results are in {_RELATIONS[method]}.")
