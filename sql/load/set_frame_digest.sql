update load set digest = %(digest)s, head = 'frame'
where load_id = %(load_id)s;
