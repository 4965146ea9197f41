-- Step versions, a shared change log, and per-step staging.

alter table step_state add column version integer not null default 1;

-- The ranges that each publication changed. A null vehicle_id means all vehicles.
create table change_log (
    change_id bigint primary key default nextval('revision'),
    step text not null,
    vehicle_id integer,
    from_time timestamptz not null default '-infinity',
    to_time timestamptz not null default 'infinity'
);

-- The last change_id that each step has copied to invalidated_range.
create table log_position (
    step text primary key,
    change_id bigint not null
);

-- The entries that a step has received and not yet processed.
alter table stale rename to invalidated_range;

-- In earlier formats, the trips step forwarded its pending ranges to its consumers, and road and
-- zone imports logged no ranges. Backfill both.
insert into invalidated_range (step, vehicle_id, from_time, to_time)
select consumers.step, pending.vehicle_id, pending.from_time, pending.to_time
from invalidated_range as pending
cross join (values ('summaries'), ('styles')) as consumers (step)
where pending.step = 'trips';

insert into change_log (step)
select source.step from step_state as source
inner join (values ('roads', 'match'), ('zones', 'trips')) as pairs (source, consumer)
    on source.step = pairs.source
inner join step_state as consumer on pairs.consumer = consumer.step
where source.revision > consumer.revision;

-- The version of each step that computed the pruned days [first_day, last_day].
create table pruned_version (
    step text not null,
    first_day date not null,
    last_day date not null,
    version integer not null
);
insert into pruned_version (step, first_day, last_day, version)
select step_state.step, min(fix_day.day) as first_day, max(fix_day.day) as last_day, 1 as version
from step_state, fix_day, dataset_state
where
    step_state.step in ('match', 'trips', 'summaries', 'styles')
    and fix_day.day < dataset_state.frozen_before
group by step_state.step;

delete from staged_job;
alter table staged_job
drop constraint staged_job_pkey,
add column step text not null,
add primary key (step, job);

alter table staged_range rename to staged_trip_range;
create unlogged table staged_match_range (like staged_trip_range including indexes);
create unlogged table staged_fix_range (
    vehicle_id integer not null,
    from_time timestamptz not null,
    to_time timestamptz not null
);

-- The public views and functions that fleettopics created, to detect a user's with the same name.
alter table stored_format add column defined_names text[] not null default '{}';
update stored_format set defined_names = '{
    aberrant_driver, advice_near, best_hails, best_pickup_link, best_pickups,
    compare_model_links, compare_models, current_model_id, daily_rhythm, daily_summary, dataset,
    day_quality, distance_fit, document_topic, driver_pattern, driver_profile, driver_state,
    dropoff, fleet_state, gps_point, link_advice, link_document, link_hour, link_speed,
    link_topic, loaded_file, local_clock, match_audit, matched_point, pickup, rejected_row,
    route, run_log, telematics_sample, topic, topic_evolution, topic_history, topic_link,
    topic_link_history, topic_map, topic_model, topic_model_history, topic_place,
    topic_similarity, topic_top_link, topic_trace, topic_trial, topic_zone, trip, trip_distance,
    trip_distance_day, trip_end, trip_hour, trip_path, vacant_spell, vehicle_day,
    vehicle_following_style, zone_flow, zone_flow_day, zone_flow_total
}'
where version > 0;
