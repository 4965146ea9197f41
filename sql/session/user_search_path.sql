-- Put the public schema before the private one, so that a user's objects take precedence.
select
    set_config(
        'search_path',
        concat_ws(', ', quote_ident(schemas[2]), current_setting('search_path')),
        false
    )
from current_schemas(false) as schemas
where schemas[1] = schemas[2] || '_private';
