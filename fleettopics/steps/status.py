"""Read a dataset's contents and stale steps, for the `status` command."""

from datetime import date
from typing import Any

from fleettopics.sql import files, locks, migrate
from fleettopics.sql.database import Connection, Database
from fleettopics.steps.registry import PIPELINE

STEP_VERSIONS_FORMAT = 14  # the first format version that stores step versions


def read_status(connection: Connection, database: Database) -> dict[str, Any]:
    location = {"database": database.url, "schema": database.schema}
    if not (format_version := migrate.read_format(connection, database)[0]):
        return location | {"exists": False}
    (status,) = files.fetch_dicts(connection, "operations/status")
    is_running = locks.is_writer_lock_held(connection, database.schema)
    if status["last_run"] and status["last_run"]["outcome"] == "running" and not is_running:
        status["last_run"]["outcome"] = "killed"
    outdated = _find_outdated_days(connection) if format_version >= STEP_VERSIONS_FORMAT else {}
    return {
        **location,
        "exists": True,
        **status,
        "running": is_running,
        "stale_steps": PIPELINE.list_stale_steps(connection),
        "outdated_pruned_days": outdated,
    }


def _find_outdated_days(connection: Connection) -> dict[str, list[date]]:
    """Return {step: [first day, last day]} of pruned days computed by an older step version."""
    versions = {name: step.version for name, step in PIPELINE.steps.items()}
    rows = files.execute_file(
        connection, "pipeline/outdated_days", steps=list(versions), versions=list(versions.values())
    )
    return {step: [first_day, last_day] for step, first_day, last_day in rows}
