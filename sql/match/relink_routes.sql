-- Replace each pass over a retired link with one pass per mapped current link, and divide its
-- duration among them.
update route_segment as segment
set
    original_links = coalesce(segment.original_links, segment.links),
    original_entered_ms = coalesce(segment.original_entered_ms, segment.entered_ms),
    original_speed_and_occupancy
    = coalesce(segment.original_speed_and_occupancy, segment.speed_and_occupancy),
    (links, entered_ms, speed_and_occupancy) = (
        with original as (
            select
                pass.*,
                lead(pass.entered_ms, 1, milliseconds(segment.end_time - segment.start_time))
                    over (order by pass.seq)
                - pass.entered_ms as duration_ms
            from
                unnest(
                    coalesce(segment.original_links, segment.links),
                    coalesce(segment.original_entered_ms, segment.entered_ms),
                    coalesce(segment.original_speed_and_occupancy, segment.speed_and_occupancy)
                ) with ordinality as pass (link, entered_ms, speed_and_occupancy, seq)
        ),

        mapped as (
            select
                original.speed_and_occupancy,
                coalesce(mapping.new_link, original.link) as link,
                original.entered_ms
                + (coalesce(mapping.start_fraction, 0) * original.duration_ms)::integer
                    as entered_ms,
                row_number() over in_order as seq,
                -- Two retired links may be parts of one current link.
                lag(mapping.new_link) over in_order = mapping.new_link
                and lag(original.link) over in_order != original.link as is_continuation
            from original
            left join link_mapping as mapping on original.link = mapping.old_link
            where
                mapping.old_link is not null or not exists (
                    select 1 from retired_link
                    where retired_link.link_id = abs(original.link)
                )
            window in_order as (order by original.seq, mapping.start_fraction)
        )

        select
            coalesce(array_agg(mapped.link order by mapped.seq), '{}') as links,
            coalesce(array_agg(
                case mapped.seq when 1 then 0 else mapped.entered_ms end order by mapped.seq
            ), '{}') as entered_ms,
            coalesce(array_agg(mapped.speed_and_occupancy order by mapped.seq), '{}')
                as speed_and_occupancy
        from mapped
        where mapped.is_continuation is not true
    )
where
    segment.start_time >= day_start(%(first_day)s, dataset_timezone())
    and segment.start_time < day_start(%(end_day)s, dataset_timezone())
    and segment.start_time < (select get_kept_since())
    and (segment.original_links is not null or exists (
        select 1 from unnest(segment.links) as pass (link)
        inner join retired_link on abs(pass.link) = retired_link.link_id
    ));

insert into change_log (step, from_time, to_time)
values (
    'match',
    day_start(%(first_day)s, dataset_timezone()),
    least(day_start(%(end_day)s, dataset_timezone()), (select get_kept_since()))
);
