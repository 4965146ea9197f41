select command = 'demo' as began_as_demo
from run
where command not like 'db %'
order by run_id
limit 1;
