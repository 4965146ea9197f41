select path, load_id from load_path
where path = any(%(paths)s::text[]);
