-- The staged ranges include failed loads; drop_failed.sql recomputes them from the remaining rows.
delete from staged_fix_range;
