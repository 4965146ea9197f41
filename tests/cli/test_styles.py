import subprocess
import sys

from planted_styles import generate_trip_table


def test_styles_trips_applies_column_options_and_prints_the_clustering_comparison(
    database, tmp_path
):
    trips = generate_trip_table([0.5] * 40 + [5] * 10).select(
        "n_ha", "n_hb", far="distance_km", s="duration_s"
    )
    trips.write_csv(tmp_path / "trips.csv")
    command = [sys.executable, "-c", "from fleettopics.cli import main; main()", "styles", "trips"]
    command += [
        tmp_path / "trips.csv",
        "--columns",
        "distance=far,duration=s",
        "--events",
        "N_HA,n_hb",
    ]
    command += ["--database", database.conninfo, "--schema", database.schema]
    printed = subprocess.check_output(command, text=True)
    for name in ("k-means", "DBSCAN", "Gaussian mixture", "evidence accumulation"):
        assert printed.count(name) >= 2
    with database.connect() as connection:
        query = "select count(*) from trip_style where style = 'aggressive'"
        assert connection.execute(query).fetchall() == [(10,)]
