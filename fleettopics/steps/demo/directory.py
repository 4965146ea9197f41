"""The demo's output directory. Only files that the demo wrote are overwritten."""

import hashlib
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fleettopics.common.errors import InputError
from fleettopics.common.temporary import TemporaryDirectory
from fleettopics.gis import output

REPORT_NAME, PROJECT_NAME = "report.html", "demo.qgz"
_MANIFEST_NAME = ".fleettopics-demo"  # each written file's SHA-256 and name, as in sha256sum
# Releases without a manifest wrote identical input files, and a report with this title.
_REPORT_TITLE = b"<title>Fleet report, 2 June 2025 to 15 June 2025</title>"


class DemoDirectory:
    """The constructor raises `InputError` if an output path under `path` has a user's file."""

    def __init__(self, path: Path) -> None:
        self.path, self._manifest = path, path / _MANIFEST_NAME
        has_manifest = self._manifest.exists()
        fields = self._manifest.read_text().split() if has_manifest else []
        self._digests, recorded_names = set(fields[::2]), fields[1::2]
        report, project = path / REPORT_NAME, path / PROJECT_NAME
        if not has_manifest and not (path / "city.osm").exists():
            # Any file in gps/ is a conflict, so that simulated and real data are never mixed.
            for file in (report, project, *path.glob("gps/*"), *path.glob("styles/*.csv")):
                if file.exists():
                    raise _make_conflict_error(file)
        if project.exists() and not zipfile.is_zipfile(project):
            raise _make_conflict_error(project)
        if report.exists() and not self._is_recorded(report):
            predates_manifest = REPORT_NAME not in recorded_names
            if not (predates_manifest and _REPORT_TITLE in report.read_bytes()):
                raise _make_conflict_error(report)

    @contextmanager
    def stage_files(self) -> Iterator[Path]:
        """Yield a temporary directory. On exit, copy its files to `path` if none conflicts."""
        with TemporaryDirectory() as staging:
            yield staging
            sources = {
                self.path / file.relative_to(staging): file
                for file in sorted(staging.rglob("[!.]*"))
                if file.is_file()
            }
            digests = {target: _hash_file(source) for target, source in sources.items()}
            changed = [target for target in sources if _hash_file(target) != digests[target]]
            for target in changed:
                is_checked = target == self.path / REPORT_NAME
                if target.exists() and not is_checked and not self._is_recorded(target):
                    raise _make_conflict_error(target)
            self.path.mkdir(parents=True, exist_ok=True)
            # Write the manifest before copying, so that an interrupted demo can be rerun.
            with self._manifest.open("a") as manifest:
                for target, digest in digests.items():
                    if digest not in self._digests:
                        manifest.write(f"{digest}  {target.relative_to(self.path)}\n")
            for target in changed:
                with output.write_atomically(target) as temporary_path:
                    shutil.copyfile(sources[target], temporary_path)

    def _is_recorded(self, path: Path) -> bool:
        return _hash_file(path) in self._digests


def _hash_file(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


def _make_conflict_error(path: Path) -> InputError:
    return InputError(
        f"{path} was not written by the demo, or has been changed; "
        "give another directory with --folder, or move the file"
    )
