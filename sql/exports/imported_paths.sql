-- The paths of the imported files at import time; their content may have changed since.
select split_part(step_state.step, ' ', 1) as step, seen_file.path
from step_state
inner join seen_file on step_state.settings = seen_file.digest
where step_state.step ~ ' source$';
