"""Options that commands share."""

import functools
import typing
from collections.abc import Callable
from typing import Any

import click

lazy import fleettopics
lazy from fleettopics.cli.terminal import show_progress_and_log
lazy from fleettopics.etl.options import ReadOptions

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

_DATASET_OPTIONS: list[Decorator] = [
    click.option(
        "--database", metavar="URL", help="An external PostGIS. Default: the embedded one."
    ),
    click.option("--schema", help="The dataset's schema. Default: fleet."),
    click.option("--config", metavar="FILE", help="Settings file. Default: ./fleettopics.toml."),
]
_WORKER_OPTIONS: list[Decorator] = [
    click.option("--workers", type=int, help="Threads to use. Default: one per core."),
    click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster."),
]

matcher_option = click.option(
    "--matcher", type=click.Choice(["hmm", "leuven"]), help="Map matcher. Default: hmm, our own."
)


def _add_options(options: list[Decorator], command: Command) -> Command:
    return functools.reduce(
        lambda decorated, decorator: decorator(decorated), reversed(options), command
    )


def add_worker_options(command: Command) -> Command:
    return _add_options(_WORKER_OPTIONS, command)


def pass_dataset(command: Command) -> Command:
    """Add the options that select a dataset, and pass the `Dataset` as the first argument."""

    @functools.wraps(command)
    def invoke_with_dataset(
        database: str | None, schema: str | None, config: str | None, **kwargs: Any
    ) -> None:
        with show_progress_and_log() as on_progress:
            dataset = fleettopics.connect(database, schema, config=config)
            dataset.on_progress = on_progress
            command(dataset, **kwargs)

    return _add_options(_DATASET_OPTIONS, invoke_with_dataset)


class ReadOptionsCommand(click.Command):
    """A command with an option for each field of `ReadOptions` except `layouts`."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        *declared, help_option = super().get_params(ctx)
        return [*declared, *_build_read_options(), help_option]


@functools.cache
def _build_read_options() -> list[click.Parameter]:
    options: list[click.Parameter] = []
    fields = {"layout": ReadOptions.model_fields["layout"]} | ReadOptions.model_fields
    for name, field in fields.items():
        flag = name.replace("_", "-")
        value_type = next(iter(typing.get_args(field.annotation)))
        if name != "layouts":
            declaration = f"--{flag}/--no-{flag}" if value_type is bool else f"--{flag}"
            choices = "|".join(typing.get_args(value_type)) or (
                "NUMBER" if value_type is float else None
            )
            options.append(
                click.Option([declaration], default=None, metavar=choices, help=field.description)
            )
    return options
