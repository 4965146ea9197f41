"""The context of a step: its connection, settings, workers and progress callback."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from fleettopics.pipeline.workers import ThreadWorkers, Workers
from fleettopics.settings import Settings
from fleettopics.sql.database import Connection, Database

log = logging.getLogger(__name__)


@dataclass
class Context:
    database: Database
    connection: Connection  # holds the writer lock; jobs use `database.borrow_connection`
    settings: Settings
    workers: Workers = field(default_factory=ThreadWorkers)
    on_progress: Callable[[str, int, int], None] = lambda label, completed_count, total: None
    step_seconds: dict[str, float] = field(default_factory=dict)

    @property
    def timezone(self) -> str:
        ((timezone,),) = self.connection.execute("select dataset_timezone()")
        return timezone

    def map_jobs[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item], label: str = ""
    ) -> list[Result]:
        """Apply `function` to `items` on the workers, and return the results in order.

        Progress is shown under `label`. On a cluster, `function` and `items` are pickled, and an
        item is retried if its worker dies.
        """
        results = dict(self.iter_results(function, items, label))
        return [results[index] for index in range(len(items))]

    def iter_results[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item], label: str = ""
    ) -> Iterator[tuple[int, Result]]:
        """Like `map_jobs`, but yield (index, result) pairs in order of completion."""
        self.on_progress(label, 0, len(items))
        for completed_count, indexed_result in enumerate(
            self.workers.map_unordered(function, items), 1
        ):
            self.on_progress(label, completed_count, len(items))
            yield indexed_result

    def run_on_separate_connection[Result](self, step: Callable[[Context], Result]) -> Result:
        """Run `step` on a separate connection with no progress callback, for concurrent use."""
        with self.database.borrow_connection() as connection:
            return step(replace(self, connection=connection, on_progress=lambda *_: None))

    @contextmanager
    def measure_step(self, step: str) -> Iterator[None]:
        """Log the duration of `step` and record it for `run_log`. Do not use for skipped steps."""
        start = time.perf_counter()
        yield
        seconds = time.perf_counter() - start
        self.step_seconds[step] = round(self.step_seconds.get(step, 0) + seconds, 2)
        log.info("%s: %.1f s", step, seconds)
