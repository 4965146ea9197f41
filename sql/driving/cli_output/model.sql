select
    replace(figure.key, '_', ' ') as figure,
    case jsonb_typeof(figure.value)
        when 'number' then trim_scale(round(figure.value::numeric, 3))::text
        else figure.value #>> '{}'
    end as value
from style_model
cross join jsonb_each(style_model.summary) as figure
where style_model.method = %(method)s
order by figure.key;
