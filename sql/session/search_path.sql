select set_config('search_path', concat_ws(
    ', ',
    quote_ident(%(first)s),
    quote_ident(%(second)s),
    'public',
    (
        select postgis.extnamespace::regnamespace::text
        from pg_extension as postgis
        where postgis.extname = 'postgis'
    )
), false);
