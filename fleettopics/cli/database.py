"""The `db` commands, which administer the database."""

import sys

import click

from fleettopics.cli.options import pass_dataset
from fleettopics.cli.terminal import show_progress_and_log
lazy from fleettopics.api.dataset import Dataset
lazy from fleettopics.sql.database import Database
lazy from fleettopics.sql.embedded.server import EmbeddedServer
lazy from fleettopics.sql.roles import role_exists


@click.group(name="db")
def dispatch_db_command() -> None:
    """Start, stop and upgrade the database, print its URL, or add a reader."""


@dispatch_db_command.command(name="start")
def start_server() -> None:
    """Start the embedded database. Any other command does so too."""
    with show_progress_and_log():
        click.echo(f"running at {Database(EmbeddedServer().start()).url}")


@dispatch_db_command.command(name="stop")
def stop_server() -> None:
    """Stop the embedded database."""
    click.echo("stopped" if EmbeddedServer().stop() else "it was not running")


@dispatch_db_command.command(name="url")
@pass_dataset
def print_url(dataset: Dataset) -> None:
    """Print the URL for psql and QGIS. It holds no password."""
    click.echo(dataset.database.url)


@dispatch_db_command.command(name="upgrade")
@pass_dataset
def upgrade_dataset(dataset: Dataset) -> None:
    """Migrate a dataset to this release's format."""
    dataset.upgrade()
    click.echo(f"format version {dataset.status()['format_version']}")


@dispatch_db_command.command(name="reader")
@click.argument("role")
@pass_dataset
def add_reader(dataset: Dataset, role: str) -> None:
    """Grant a role read-only access. A new role's password is prompted for."""
    with dataset.database.connect() as connection:
        is_new = not role_exists(connection, role)
    password = None
    if is_new and sys.stdin.isatty():
        password = click.prompt(f"Password for {role}", hide_input=True, confirmation_prompt=True)
    elif is_new and not (password := sys.stdin.readline().rstrip("\r\n")):
        raise click.UsageError(f"{role} is a new role: give its password on standard input")
    dataset.add_reader(role, password)
    click.echo(f"{role} can read the schema {dataset.database.schema}")
