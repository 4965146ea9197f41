"""Re-iterable chunks that spill to disk when they exceed a row limit."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import polars as pl

from fleettopics.common.temporary import TemporaryDirectory
from fleettopics.models.driving.drives import Drives

ROWS_PER_CHUNK = 400_000
ROWS_IN_MEMORY = 1_000_000
THREAD_COUNT = 2


class Spool:
    """A list of frames. Those beyond `max_memory_rows` are stored in a temporary directory."""

    def __init__(
        self, frames: Iterable[pl.DataFrame] = (), max_memory_rows: int | None = None
    ) -> None:
        self._free_row_count = ROWS_IN_MEMORY if max_memory_rows is None else max_memory_rows
        self._items: list[pl.DataFrame | Path] = []
        self._directory: TemporaryDirectory | None = None
        for frame in frames:
            self.append(frame)

    def append(self, frame: pl.DataFrame) -> None:
        if len(frame) <= self._free_row_count:
            self._free_row_count -= len(frame)
            self._items.append(frame)
            return
        self._directory = self._directory or TemporaryDirectory()
        path = self._directory.path / f"{len(self._items)}.arrow"
        frame.write_ipc(path)
        self._items.append(path)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for item in self._items:
            yield pl.read_ipc(item) if isinstance(item, Path) else item


class DriveSpool:
    def __init__(self, chunks: Iterable[Drives]) -> None:
        self._indexes, self._samples = [], Spool()
        for drives in chunks:
            self._indexes.append(drives.index)
            self._samples.append(drives.samples)

    def __iter__(self) -> Iterator[Drives]:
        return map(Drives, self._indexes, self._samples, strict=False)


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Yield `function(item)` in order. At most `THREAD_COUNT` items run ahead, to bound memory."""
    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > THREAD_COUNT:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def rechunk_by_key(batches: Iterable[pl.DataFrame], keys: Sequence[str]) -> Iterator[pl.DataFrame]:
    """Group unordered `batches` into chunks in order of `keys`. Each key is in one chunk only."""
    spool, counts = Spool(), []
    for batch in batches:
        spool.append(batch)
        counts.append(batch.group_by(keys).len())
    sizes = pl.concat(counts).group_by(keys).agg(pl.col("len").sum()).sort(keys)
    plan = sizes.select(*keys, chunk=(pl.col("len").cum_sum() - pl.col("len")) // ROWS_PER_CHUNK)
    if plan["chunk"].n_unique() <= 1:
        yield pl.concat(spool)
        return
    chunks = {
        chunk_index: Spool(max_memory_rows=0)
        for chunk_index in plan["chunk"].unique(maintain_order=True)
    }
    for batch in spool:
        assigned = batch.join(plan, on=keys, nulls_equal=True, maintain_order="left")
        for (chunk_index,), part in assigned.partition_by(
            "chunk", as_dict=True, include_key=False
        ).items():
            chunks[chunk_index].append(part)
    del spool
    for chunk_index in list(chunks):
        yield pl.concat(chunks.pop(chunk_index))
