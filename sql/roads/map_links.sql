delete from retired_link
where link_id in (select link.link_id from link);
delete from link_mapping;

-- Each retired link is sampled about every 10 m, in both directions. A sample is assigned to the
-- nearest aligned current link within 25 m, preferably one that permits that direction.
insert into link_mapping (old_link, new_link, start_fraction, length_fraction)
with sample as materialized (
    select
        retired.link_id,
        size.length_m,
        size.sample_count,
        steps.index,
        st_lineinterpolatepoint(retired.geom, (steps.index + 0.5) / size.sample_count) as geom,
        st_azimuth(
            st_lineinterpolatepoint(retired.geom, (steps.index + 0.4) / size.sample_count),
            st_lineinterpolatepoint(retired.geom, (steps.index + 0.6) / size.sample_count)
        ) as azimuth
    from retired_link as retired
    cross join
        lateral (
            select
                measured.length_m,
                2 * least(ceil(measured.length_m / 20), 100)::integer as sample_count
            from (select st_length(retired.geom::geography, false) as length_m) as measured
        ) as size
    cross join generate_series(0, size.sample_count - 1) as steps (index)
),

candidate as materialized (
    select
        sample.*,
        link.link_id as new_link_id,
        link.oneway,
        link.length_m as new_length_m,
        near_m(st_x(sample.geom), st_y(sample.geom), st_x(nearest.geom), st_y(nearest.geom))
            as distance_m,
        cos(sample.azimuth - st_azimuth(
            st_lineinterpolatepoint(link.geom, greatest(located.fraction - 0.001, 0)),
            st_lineinterpolatepoint(link.geom, least(located.fraction + 0.001, 1))
        )) as alignment
    from sample
    inner join link
        on link.geom && st_expand(sample.geom, 0.00025 / cos(radians(st_y(sample.geom))), 0.00025)
    cross join lateral (select st_linelocatepoint(link.geom, sample.geom) as fraction) as located
    cross join
        lateral (select st_lineinterpolatepoint(link.geom, located.fraction) as geom) as nearest
),

assigned as (
    select distinct on (old_link, candidate.index)
        direction.sign * candidate.link_id as old_link,
        direction.sign * sign(candidate.alignment)::integer * candidate.new_link_id as new_link,
        case direction.sign
            when 1 then candidate.index else candidate.sample_count - 1 - candidate.index
        end as position,
        candidate.sample_count,
        candidate.length_m,
        candidate.new_length_m
    from candidate
    cross join (values (1), (-1)) as direction (sign)
    where candidate.distance_m <= 25 and abs(candidate.alignment) > 0.7
    order by
        old_link,
        candidate.index,
        candidate.distance_m
        + 15 * (candidate.oneway and direction.sign * candidate.alignment < 0)::integer,
        candidate.new_link_id
)

select
    old_link,
    new_link,
    min(position)::double precision / sample_count as start_fraction,
    count(*)::double precision / sample_count as length_fraction
from assigned
group by old_link, new_link, sample_count, length_m, new_length_m
-- Exclude a current link that only touches the end of the retired link.
having count(*) * length_m / sample_count >= 0.4 * least(length_m, new_length_m);

analyze retired_link, link_mapping;
