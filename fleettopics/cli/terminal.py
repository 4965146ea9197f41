"""Terminal output: log lines, tables, and progress bars if standard error is a TTY."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click
lazy from rich.cells import cell_len
lazy from rich.console import Console
lazy from rich.progress import Progress


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # A progress bar swaps sys.stderr to keep lines above itself, so look it up each time.
        print(self.format(record), file=sys.stderr, flush=True)


class _ProgressBar:
    """A single progress bar, displayed only while a step's jobs are running."""

    progress: Any = None

    def update_progress(self, label: str, completed_count: int, total: int) -> None:
        if completed_count == 0:
            self.stop_display()
            if label and total:
                self._start_display(label, total)
        elif completed_count == total:
            self.stop_display()
        elif self.progress:
            self.progress.update(self.progress.task_ids[0], completed=completed_count)

    def _start_display(self, label: str, total: int) -> None:
        self.progress = Progress(console=Console(stderr=True), transient=True)
        self.progress.add_task(label, total=total)
        self.progress.start()

    def stop_display(self) -> None:
        if self.progress:
            self.progress.stop()
            self.progress = None


@contextmanager
def show_progress_and_log() -> Iterator[Callable[[str, int, int], None]]:
    """Log to standard error, and yield the callback that updates the progress bar."""
    is_terminal = sys.stderr.isatty()
    handler, bar, log = _StderrHandler(), _ProgressBar(), logging.getLogger("fleettopics")
    line_format = "%(message)s" if is_terminal else "%(asctime)s %(message)s"
    handler.setFormatter(logging.Formatter(line_format, "%Y-%m-%d %H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield bar.update_progress if is_terminal else lambda label, completed_count, total: None
    finally:
        bar.stop_display()
        log.removeHandler(handler)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [
        list(header),
        *(
            ["" if cell is None else _replace_unprintable(str(cell)) for cell in row]
            for row in rows
        ),
    ]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    for row in cells:
        padded = (
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        )
        click.echo("  ".join(padded).rstrip())


def _replace_unprintable(text: str) -> str:
    """Replace unprintable characters by spaces, so that data cannot inject escape sequences."""
    return "".join(character if character.isprintable() else " " for character in text)
