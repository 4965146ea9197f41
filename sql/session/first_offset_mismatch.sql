-- The first sample at which this server's offset from UTC is not the expected one.
select sample.unix_time, actual.offset_s as actual_s, sample.offset_s as expected_s
from unnest(%(unix_times)s::bigint[], %(offsets_s)s::int[]) as sample (unix_time, offset_s)
cross join
    lateral (
        select (
            extract(epoch from to_timestamp(sample.unix_time) at time zone %(timezone)s)
            - sample.unix_time
        )::int as offset_s
    ) as actual
where actual.offset_s <> sample.offset_s
order by sample.unix_time
limit 1;
