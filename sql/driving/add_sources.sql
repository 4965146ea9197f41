update style_model
set
    sources = array(
        select distinct unnest(style_model.sources || %(sources)s::text[])
        order by 1
    )
where style_model.method = %(method)s;
