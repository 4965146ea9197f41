"""The executors of a step's jobs: local threads or a Dask cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, Protocol
lazy import pickle

lazy import cloudpickle
lazy from distributed import as_completed as dask_as_completed

from fleettopics.common.errors import SettingsError

# Each thread holds a connection and a batch in memory, and beyond this count the database server is
# the bottleneck.
MAX_THREADS = 16


class Workers(Protocol):
    count: int

    def map_unordered(
        self, function: Callable[[Any], Any], items: Sequence[Any]
    ) -> Iterator[tuple[int, Any]]:
        """Apply `function` to `items`, and yield (index, result) in order of completion."""

    def close(self) -> None: ...


class ThreadWorkers:
    """A thread pool. Polars, Numba and psycopg release the GIL; threads share one road index."""

    def __init__(self, count: int | None = None) -> None:
        self.count = count or min(os.process_cpu_count() or 1, MAX_THREADS)

    def map_unordered(
        self, function: Callable[[Any], Any], items: Sequence[Any]
    ) -> Iterator[tuple[int, Any]]:
        pool = ThreadPoolExecutor(self.count)
        try:
            futures = {pool.submit(function, item): index for index, item in enumerate(items)}
            for future in as_completed(futures):
                yield futures.pop(future), future.result()
        finally:
            pool.shutdown(cancel_futures=True)

    def close(self) -> None:
        """Do nothing: `map_unordered` shuts down its own pool."""


class DaskWorkers:
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise SettingsError("--scheduler needs Dask: install fleettopics[cluster]") from None
        try:
            self._client = Client(address, timeout="10s", set_as_default=False)
        except ValueError as error:
            raise SettingsError(f"--scheduler {address} is not a valid address: {error}") from None
        self._client.wait_for_workers(1, timeout=60)
        self.count = sum(self._client.nthreads().values())

    def map_unordered(
        self, function: Callable[[Any], Any], items: Sequence[Any]
    ) -> Iterator[tuple[int, Any]]:
        # Pickle the arguments: they contain the database password, and Dask logs a failed task's
        # arguments.
        tasks = [_PickledTask(cloudpickle.dumps((function, item))) for item in items]
        submitted = self._client.map(_PickledTask.run_task, tasks, pure=False)
        futures = {future: index for index, future in enumerate(submitted)}
        try:
            for future, result in dask_as_completed(
                futures, with_results=True, loop=self._client.loop
            ):
                yield futures[future], result
        finally:
            self._client.cancel(submitted)

    def close(self) -> None:
        self._client.close()


class _PickledTask:
    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled

    def run_task(self) -> Any:
        function, item = pickle.loads(self._pickled)
        return function(item)
