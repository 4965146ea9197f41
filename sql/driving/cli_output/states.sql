select
    state,
    name,
    round(share::numeric, 2) as share,
    round(speed_kmh::numeric) as speed_kmh,
    round(acceleration_rms_ms2::numeric, 2) as acceleration_rms_ms2
from driving_state
order by state;
