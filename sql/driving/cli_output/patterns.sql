select
    pattern,
    name,
    top_words,
    representative_trip,
    round(share::numeric, 2) as share
from driving_pattern
order by pattern;
