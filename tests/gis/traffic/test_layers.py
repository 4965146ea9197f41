from datasets import query_rows


def test_link_speed_is_within_range_of_hourly_medians(reference_dataset):
    speeds = (
        "select count(*) filter (where speed_kmh between lowest - 0.01 and highest + 0.01), "
        "count(*) from link_speed join (select link_id, min(median_speed_kmh) as lowest, "
        "max(median_speed_kmh) as highest from link_hour where occupied group by 1) as hourly "
        "using (link_id)"
    )
    ((in_range_count, link_count),) = query_rows(reference_dataset, speeds)
    assert in_range_count == link_count > 100
