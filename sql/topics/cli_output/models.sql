select
    analysis,
    period,
    topics,
    round(perplexity_ratio::numeric, 2) as perplexity_ratio,
    round(stability::numeric, 2) as stability,
    verdict
from topic_model
order by leads desc, position asc;
