import os
import subprocess
import sys

import pytest

from fleettopics.common.errors import InputError
from fleettopics.etl.files import find_files, get_file_stem


def create_empty_files(directory, *names):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).touch()


def test_find_files_returns_sorted_unique_data_files_of_directory(tmp_path):
    create_empty_files(tmp_path, "b.csv", "june/a.CSV.gz", "gps_20161101", "points.shp")
    create_empty_files(
        tmp_path, ".c.csv", "README.txt", "d.csv.part", "~$e.xlsx", "points.dbf", ".git/x"
    )
    paths = find_files([tmp_path, tmp_path / "b.csv", f"{tmp_path}/*"])
    names = [path.relative_to(tmp_path).as_posix() for path in paths]
    assert names == ["b.csv", "gps_20161101", "june/a.CSV.gz", "points.shp"]


def test_find_files_treats_existing_name_with_brackets_as_literal(tmp_path):
    create_empty_files(tmp_path, "day [1].csv", "day 1.csv")
    assert find_files([tmp_path / "day [1].csv"]) == [tmp_path / "day [1].csv"]
    assert len(find_files([tmp_path / "day*.csv"])) == 2


def test_find_files_rejects_missing_directory_and_pipe(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        find_files([tmp_path / "absent" / "*.csv"])
    assert find_files([tmp_path / "*.csv"]) == []
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="pipe"):
        find_files([tmp_path / "pipe"])


def test_get_file_stem_strips_only_compression_suffix_and_extension():
    names = ["a/new_abboip.txt.gz", "taxi.12", "2015.05.28.GPX"]
    assert list(map(get_file_stem, names)) == ["new_abboip", "taxi.12", "2015.05.28"]


def test_options_and_files_modules_do_not_import_polars_or_numpy():
    code = (
        "import sys, fleettopics.etl.files, fleettopics.etl.options;"
        "print(*{'polars', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
