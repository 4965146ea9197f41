insert into staged_partition (parent, first_day, end_day, is_new)
values (%(parent)s, %(first_day)s, %(end_day)s, true)
returning staging_id, parent, first_day, end_day, is_new;
