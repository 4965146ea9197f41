-- Update a stored style only if its description ends in the MD5 of its QML. A mismatch means that a
-- user has overwritten it in QGIS.
with new_style as (
    select relation, qml, 'Kept current by fleettopics. ' || md5(qml::xml::text) as description
    from unnest(%(relations)s::text[], %(qmls)s::text[]) as given (relation, qml)
),

updated as (
    update public.layer_styles as stored
    set
        f_table_catalog = current_database(),
        styleqml = new_style.qml::xml,
        description = new_style.description,
        update_time = now()
    from new_style
    where
        stored.f_table_schema = (current_schemas(false))[2]
        and stored.f_table_name = new_style.relation
        and stored.description = 'Kept current by fleettopics. ' || md5(stored.styleqml::text)
    returning new_style.relation
),

existing as (
    select * from public.layer_styles
    where f_table_catalog = current_database() and f_table_schema = (current_schemas(false))[2]
)

insert into
    public.layer_styles (
        f_table_catalog, f_table_schema, f_table_name, f_geometry_column,
        stylename, styleqml, useasdefault, description
    )
select
    current_database(),
    (current_schemas(false))[2],
    new_style.relation,
    'geom',
    'fleettopics',
    new_style.qml::xml,
    not exists (
        select 1 from existing
        where existing.f_table_name = new_style.relation and existing.useasdefault
    ),
    new_style.description
from new_style
where
    new_style.relation not in (select updated.relation from updated)
    and not exists (
        select 1 from existing
        where existing.f_table_name = new_style.relation and existing.stylename = 'fleettopics'
    );
