update run
set finished_at = now(), outcome = %(outcome)s, message = %(message)s, step_seconds = %(seconds)s
where run_id = %(run_id)s;
