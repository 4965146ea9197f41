"""Install PostgreSQL and PostGIS from conda-forge, in a cache shared by all FLEETTOPICS_HOMEs."""

import logging
import os
import shutil
from pathlib import Path
lazy import asyncio

import platformdirs
lazy import rattler
lazy from filelock import FileLock

# Data files are tied to PostgreSQL's major version, so changing it needs an upgrade step.
POSTGRESQL_MAJOR = 18
PACKAGES = [f"postgresql {POSTGRESQL_MAJOR}.*", "postgis 3.6.*"]

log = logging.getLogger(__name__)


def get_cache_directory() -> Path:
    # The system account that runs root's server cannot access root's home directory.
    get_cache_path = (
        platformdirs.site_cache_path if os.geteuid() == 0 else platformdirs.user_cache_path
    )
    return get_cache_path("fleettopics")


def get_postgresql_prefix() -> Path:
    """Return PostgreSQL's installation directory, without installing it."""
    return get_cache_directory() / f"postgresql-{POSTGRESQL_MAJOR}"


def get_program_path(name: str) -> Path:
    """Return the path of the PostgreSQL program `name`, and install PostgreSQL if necessary."""
    return ensure_installed(get_postgresql_prefix().name, PACKAGES) / "bin" / name


def ensure_installed(name: str, packages: list[str]) -> Path:
    """Return the prefix `name` in the cache, and install `packages` there on first use."""
    prefix = get_cache_directory() / name
    completion_marker = prefix / "complete"
    if not completion_marker.exists():
        umask = os.umask(0o022)
        try:
            prefix.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(prefix.with_name(f"{name}.lock")):
                if not completion_marker.exists():
                    _install_packages(prefix, packages)
                    completion_marker.touch()
        finally:
            os.umask(umask)
    return prefix


def _install_packages(prefix: Path, packages: list[str]) -> None:
    async def solve_and_install() -> None:
        virtual_packages = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], packages, virtual_packages=virtual_packages)
        await rattler.install(records, prefix, prefix.parent / "packages", show_progress=False)

    log.info("installing %s into %s", ", ".join(packages), prefix)
    shutil.rmtree(prefix, ignore_errors=True)
    try:
        asyncio.run(solve_and_install())
    except Exception as error:  # rattler's errors share no base class
        raise OSError(
            f"could not install {prefix.name} from conda-forge ({error}); "
            "check the network, or name your own server with --database"
        ) from error
