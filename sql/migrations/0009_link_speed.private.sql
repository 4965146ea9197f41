create table stored_link_speed (
    link_id bigint primary key,
    passes integer not null,
    speed_kmh real,
    morning_speed_kmh real,
    evening_speed_kmh real
);
