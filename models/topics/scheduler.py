"""Run several searches concurrently, batching their jobs so that all workers stay busy.

A search is a generator. It yields a list of jobs, is sent their results, and returns its result. A
job is a picklable callable with no arguments.
"""

import operator
from collections.abc import Callable, Generator, Sequence
from itertools import islice
from typing import Any

from fleettopics.models.topics.engines import Map

type Search[Result] = Generator[list[Callable[[], Any]], list[Any], Result]


def run_searches[Result](searches: Sequence[Search[Result]], map: Map = map) -> list[Result]:
    """Return each search's result. Jobs start in search order, so put the slowest first."""
    search_results: dict[int, Result] = {}
    pending_inputs: dict[int, Any] = dict.fromkeys(range(len(searches)))
    while pending_inputs:
        job_batches = {}
        for index, job_results in pending_inputs.items():
            try:
                job_batches[index] = searches[index].send(job_results)
            except StopIteration as stop:
                search_results[index] = stop.value
        jobs = [job for batch in job_batches.values() for job in batch]
        results = iter(map(operator.call, jobs) if jobs else ())
        pending_inputs = {
            index: list(islice(results, len(batch))) for index, batch in job_batches.items()
        }
    return [search_results[index] for index in range(len(searches))]
