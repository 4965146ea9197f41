"""The change log: which vehicles and times each step's publications have changed.

A producer step appends to the table `change_log`. Each consumer step has an offset in
`log_position`; later entries are copied to its rows of `invalidated_range`. The consumer extends
those ranges by its own margins.
"""

from fleettopics.sql import files
from fleettopics.sql.database import Connection


def log_full_change(connection: Connection, step: str) -> None:
    """Log that `step` has changed the results of every vehicle at all times."""
    connection.execute(t"insert into change_log (step) values ({step})")


def collect_ranges(
    connection: Connection, step: str, producers: list[str], is_full: bool = False
) -> None:
    """Copy the unread changes of `producers` (all ranges if `is_full`) to `invalidated_range`."""
    files.execute_file(
        connection, "pipeline/collect_ranges", step=step, producers=producers, is_full=is_full
    )


def clear_ranges(connection: Connection, step: str) -> None:
    connection.execute(t"delete from invalidated_range where step = {step}")


def trim_log(connection: Connection, subscriptions: list[tuple[str, str]]) -> None:
    """Delete the entries that every consumer has read. `subscriptions` has (consumer, producer)."""
    consumers, producers = ([pair[index] for pair in subscriptions] for index in (0, 1))
    files.execute_file(connection, "pipeline/trim_log", consumers=consumers, producers=producers)
