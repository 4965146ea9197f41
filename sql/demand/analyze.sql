-- A small statistics sample is sufficient for these tables, and keeps incremental runs fast.
set local default_statistics_target = 10;
analyze advice_hours, stored_link_advice, stored_vacant_spell, stored_zone_flow, zone_anchor;
