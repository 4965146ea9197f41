select
    pair.from_topic as morning,
    round(pair.from_significance)::integer as significance,
    pair.to_topic as evening,
    round(pair.to_significance)::integer as evening_significance,
    round(pair.similarity::numeric, 2) as similarity,
    round(pair.significance_change_pct::numeric, 1) as change_pct,
    topic.label
from topic_similarity as pair
inner join topic
    on
        pair.analysis = topic.analysis
        and pair.from_period = topic.period
        and pair.from_topic = topic.topic
where pair.analysis = 'taxi' and pair.best_match
order by pair.from_significance desc;
