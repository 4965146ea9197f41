-- This command holds the writer lock, so no earlier run is still active.
update run set outcome = 'killed'
where outcome = 'running';

insert into run (command) values (%(command)s) returning run_id;
