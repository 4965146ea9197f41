-- Loads that may be a prefix of this file, the longest first.
select load_id
from load
where
    (path = %(path)s or head = %(head)s)
    and size_bytes between 1 and %(size)s - 1
    and not exists (
        select 1 from load as successor
        where successor.continues = load.load_id
    )
order by (head = %(head)s) desc, (path = %(path)s) desc, size_bytes desc, load_id desc
limit 5;
