"""Time a run over 100 and 1,000 days of 10 fixes each, with and without roads.

python bench/pipeline/sparse_days.py
"""

import json

from harness import create_temporary_home, measure_command

FIRST_TIME = 1_500_012_000  # 08:00 on 14 July 2017 in Zurich


def write_fixes(path, day_count):
    rows = (
        f"cab,{FIRST_TIME + day * 86_400 + index * 47},{8.5 + index * 0.003:.3f},47.35,"
        f"{int(0 < index < 8)}\n"
        for day in range(day_count)
        for index in range(10)
    )
    path.write_text("vehicle,time,lon,lat,occupied\n" + "".join(rows))
    return path


def main(directory):
    roads = directory / "roads.geojson"
    line = [[8.499 + index * 0.003, 47.35] for index in range(11)]
    roads.write_text(json.dumps({"type": "LineString", "coordinates": line}))
    measure_command(
        "run", write_fixes(directory / "1.csv", 1), "--roads", roads, "--schema", "warm_up"
    )
    for name, arguments in (("load", ["load"]), ("run", ["run", "--roads", roads])):
        seconds = [
            measure_command(
                *arguments,
                write_fixes(directory / f"{count}.csv", count),
                f"--schema={name}_{count}",
            ).seconds
            for count in (100, 1000)
        ]
        print(f"{name}: {seconds[0]:.1f} s and {seconds[1]:.1f} s, {seconds[1] / seconds[0]:.1f}x")


if __name__ == "__main__":
    with create_temporary_home() as temporary_directory:
        main(temporary_directory)
