-- CSV has no metadata field, so a load recognizes an exported CSV file by its SHA-256.
create table exported_file (
    digest text primary key
);
