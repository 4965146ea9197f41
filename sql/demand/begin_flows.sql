create temporary table flow_change (
    origin text,
    destination text,
    day_type text,
    hour integer,
    trips integer
) on commit drop;
