insert into step_state (step, revision, settings, version, refreshed_at)
values (%(step)s, nextval('revision'), %(settings)s, %(version)s, clock_timestamp())
on conflict (step) do update
    set
        revision = excluded.revision,
        settings = excluded.settings,
        version = excluded.version,
        refreshed_at = excluded.refreshed_at;
