"""Build and cache the matcher for a dataset's roads: one per process, shared by its threads."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

lazy import platformdirs

from fleettopics.pipeline import freshness
from fleettopics.pipeline.context import Context
from fleettopics.sql.database import Database
from fleettopics.steps.roads.store import read_stored_roads
lazy from fleettopics import mapmatch
lazy from fleettopics.steps import warm_up

_lock = threading.Lock()


@dataclass(frozen=True)
class MatcherKey:
    database: Database
    matcher: str
    roads_imported_at: str


def get_matcher_key(context: Context) -> MatcherKey:
    query = "select refreshed_at::text from step_state where step = 'roads'"
    ((imported_at,),) = context.connection.execute(query)
    return MatcherKey(context.database, context.settings.matcher, imported_at)


def get_matcher(key: MatcherKey) -> Any:
    with _lock:
        return _build_matcher(key)


def release_matcher() -> None:
    _build_matcher.cache_clear()


def create_preload_task(context: Context) -> Callable[[], None] | None:
    """Return a task that builds the matcher and loads its kernels, if this process will match."""
    if context.settings.scheduler or not freshness.has_run(context.connection, "roads"):
        return None
    key = get_matcher_key(context)
    return lambda: warm_up.warm_up_matcher(get_matcher(key))


@lru_cache(maxsize=1)
def _build_matcher(key: MatcherKey) -> Any:
    with key.database.borrow_connection() as connection:
        roads = read_stored_roads(connection)
    if key.matcher == "leuven":
        return mapmatch.LeuvenMatcher(roads)
    return mapmatch.Matcher(roads, cache_dir=platformdirs.user_cache_path("fleettopics") / "roads")
