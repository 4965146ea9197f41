-- Files without rows are excluded, because their header may be a prefix of any other file.
select file, sha256, size_bytes from loaded_file
where fixes + rejected > 0;
