"""A command's write session: the writer lock, the workers and the row in `run_log`."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

import psycopg
from psycopg.types.json import Jsonb

from fleettopics.common.errors import InputError
from fleettopics.pipeline.context import Context
from fleettopics.pipeline.workers import DaskWorkers, ThreadWorkers
from fleettopics.settings import Settings
from fleettopics.sql import files, locks, migrate
from fleettopics.sql.database import Database
from fleettopics.steps.driving.repair import repair_trip_scores
from fleettopics.steps.load.step import LoadResult


class FilesFailedError(InputError):
    """Some files failed to load. The other files and the later steps were processed."""

    def __init__(self, result: LoadResult) -> None:
        super().__init__("\n".join(f"{path}: {reason}" for path, reason in result.failed.items()))
        self.result = result


@contextmanager
def open_session(
    database: Database,
    settings: Settings,
    command: str,
    on_progress: Callable[[str, int, int], None],
) -> Iterator[Context]:
    with database.connect() as connection, locks.hold_writer_lock(connection, database.schema):
        migrate.upgrade_schema(connection, database)
        repair_trip_scores(connection)
        run_id = files.fetch_scalar(connection, "operations/start_run", command=command)
        context = Context(database, connection, settings, on_progress=on_progress)
        outcome, message = "ok", None
        try:
            context.workers = (
                DaskWorkers(settings.scheduler)
                if settings.scheduler
                else ThreadWorkers(settings.workers)
            )
            with database.pool_connections(), closing(context.workers):
                yield context
        except BaseException as error:
            outcome = "partial" if isinstance(error, FilesFailedError) else "failed"
            message = (str(error) or type(error).__name__).replace("\0", "")
            raise
        finally:
            with suppress(psycopg.Error):  # if the server is down, the next run marks it killed
                files.execute_file(
                    connection,
                    "operations/finish_run",
                    run_id=run_id,
                    outcome=outcome,
                    message=message,
                    seconds=Jsonb(context.step_seconds),
                )
