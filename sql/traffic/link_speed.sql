delete from stored_link_speed;

insert into stored_link_speed (link_id, passes, speed_kmh, morning_speed_kmh, evening_speed_kmh)
select
    link_id,
    sum(passes) as passes,
    sum(passes * median_speed_kmh) / sum(passes) as speed_kmh,
    sum(passes * median_speed_kmh) filter (where day_type = 'workday' and hour between 6 and 9)
    / sum(passes) filter (where day_type = 'workday' and hour between 6 and 9) as morning_speed_kmh,
    sum(passes * median_speed_kmh) filter (where day_type = 'workday' and hour between 17 and 20)
    / sum(passes) filter (where day_type = 'workday' and hour between 17 and 20)
        as evening_speed_kmh
from link_hour
where occupied is not false and median_speed_kmh is not null
group by link_id;

analyze stored_link_speed;
