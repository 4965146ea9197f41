-- Saving from QGIS replaces the metadata, which marks the project as user-edited.
insert into qgis_projects as stored (name, metadata, content)
values (
    %(name)s,
    jsonb_build_object(
        'last_modified_time', (now() at time zone 'UTC')::text,
        'last_modified_user', current_user,
        'fleettopics_md5', md5(%(content)s::bytea)
    ),
    %(content)s
)
on conflict (name) do update
    set metadata = excluded.metadata, content = excluded.content
    where stored.metadata ->> 'fleettopics_md5' = md5(stored.content)
returning true;
