"""The table `step_state`: when each step last published, and with which settings and version."""

from dataclasses import dataclass

from fleettopics.sql import files
from fleettopics.sql.database import Connection

# Sentinel versions: the step was passed to --rebuild, or depends on a step that was.
REQUESTED_VERSION, DEPENDENT_VERSION = -1, 0


@dataclass(frozen=True)
class StepState:
    step: str
    revision: int  # increases with each publication of any step
    settings: str
    version: int


def read_states(connection: Connection) -> dict[str, StepState]:
    return {
        state.step: state for state in files.fetch_rows(connection, "pipeline/states", StepState)
    }


def mark_current(connection: Connection, step: str, settings: str = "", version: int = 1) -> None:
    """Mark `step` current and its dependents stale. Call in the publishing transaction."""
    files.execute_file(
        connection, "pipeline/mark_current", step=step, settings=settings, version=version
    )


def set_version(connection: Connection, steps: list[str], version: int) -> None:
    connection.execute(t"update step_state set version = {version} where step = any({steps})")


def has_run(connection: Connection, step: str) -> bool:
    return bool(connection.execute(t"select from step_state where step = {step}").rowcount)
