select
    model.analysis,
    model.period,
    model.document,
    model.word,
    model.hours,
    model.links,
    model.verdict,
    model.verdict_reason,
    model.has_structure,
    (
        select
            jsonb_agg(
                jsonb_build_object(
                    'number', topic.topic,
                    'label', topic.label,
                    'colour', topic.colour,
                    'share', topic.share,
                    'significance', topic.significance,
                    'representative_links', topic.representative_links
                )
                order by topic.significance desc, topic.topic asc
            )
        from topic
        where topic.model_id = model.model_id
    ) as topics_json,
    (
        select max(stored.p_link_given_topic) from stored_topic_link as stored
        where stored.model_id = model.model_id and stored.representative
    ) as max_p_link_given_topic,
    (
        select
            percentile_disc(0.99) within group (
                order by stored.frequency / stored.p_topic_given_link
            )
        from stored_topic_link as stored
        where stored.model_id = model.model_id and stored.dominant
    ) as link_word_count_p99
from topic_model as model
order by
    model.leads desc,
    bool_or(model.has_structure) over (partition by model.analysis) desc,
    model.position asc;
