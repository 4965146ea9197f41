select digest from exported_file
where digest = any(%(digests)s::text[]);
