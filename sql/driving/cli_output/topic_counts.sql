select
    topics,
    round(perplexity::numeric, 2) as perplexity,
    round(coherence::numeric, 1) as coherence,
    round(stability::numeric, 2) as stability,
    case when chosen then 'chosen' end as choice
from style_topic_count
where method = %(method)s
order by topics;
