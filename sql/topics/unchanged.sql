select model_id
from stored_model
where
    replaced_at is null
    and (analysis, period, fingerprint) = (%(analysis)s, %(period)s, %(fingerprint)s);
