set local lock_timeout = '1s';
insert into exported_file (digest) values (%(digest)s) on conflict do nothing;
