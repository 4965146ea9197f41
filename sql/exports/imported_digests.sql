select split_part(step, ' ', 1) as step, settings as digest
from step_state
where step ~ ' source$';
