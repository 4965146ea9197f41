-- One model's perplexity by iteration, as the relative excess over its minimum.
select iteration, perplexity / min(perplexity) over () - 1 as excess
from topic_trace
where analysis = %(analysis)s and period = %(period)s
order by iteration;
