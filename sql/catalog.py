"""The SQL files that make up a dataset, and the public names that they create."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from fleettopics.common.features import FEATURES
from fleettopics.sql import files

MIGRATIONS = sorted((files.SQL_DIRECTORY / "migrations").glob("*.sql"))
DEFINITIONS = [
    path
    for directory in ("common", *FEATURES, "cleanup")
    for path in sorted((files.SQL_DIRECTORY / directory / "definitions").glob("*.sql"))
]
CREATE_STATEMENT = re.compile(
    r"^(create (?:or replace )?(table|view|function) )(\w+)", re.MULTILINE
)


def is_public(path: Path) -> bool:
    return path.name.endswith(".public.sql")


def list_public_objects(paths: Iterable[Path]) -> dict[str, str]:
    """Return {name: "table", "view" or "function"} for what `paths` create in the public schema."""
    return {
        name: kind
        for path in filter(is_public, paths)
        for _, kind, name in CREATE_STATEMENT.findall(path.read_text(encoding="utf-8"))
    }


@cache
def list_own_objects() -> dict[str, str]:
    """Return {name: kind} of every object that this release creates in the public schema."""
    return list_public_objects([*MIGRATIONS, *DEFINITIONS])
