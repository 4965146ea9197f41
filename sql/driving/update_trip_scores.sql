-- trip_style has no key, so rows are addressed by the ctid read in the same transaction.
update trip_style
set
    style = score.style,
    reasons = score.reasons,
    features = score.features
from
    unnest(%(row_ids)s::tid[], %(styles)s::text[], %(reasons)s::text[], %(features)s::jsonb[])
        as score (row_id, style, reasons, features)
where
    trip_style.ctid = score.row_id
    and (trip_style.style, trip_style.reasons, trip_style.features)
    <> (score.style, score.reasons, score.features);
