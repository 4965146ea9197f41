from datasets import NOON, format_drive, write_gps_file

from fleettopics.gis.load.layers import build_layers
from fleettopics.gis.metadata import read_metadata


def read_layer_subsets(dataset):
    with dataset.open_reader() as connection:
        layers = build_layers(connection, read_metadata(connection)).layers
    return {layer.name: layer.subset for layer in layers}


def test_fix_layer_of_large_dataset_is_filtered_to_latest_days(dataset, tmp_path):
    days = (format_drive("0110", start=NOON + day * 86_400) for day in range(4))
    dataset.load(write_gps_file(tmp_path / "a.csv", *days))
    assert read_layer_subsets(dataset) == {"All raw fixes": ""}
    with dataset.open_reader() as connection:
        connection.execute("update stored_vehicle_day set records = 7e6")
    assert read_layer_subsets(dataset) == {
        "Raw fixes, from 2025-06-04": "time >= '2025-06-04T05:00:00.000Z'"
    }
