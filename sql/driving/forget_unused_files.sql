-- Delete the rows of files that no model has scores from.
delete from telematics_drive
where source not in (select unnest(style_model.sources) from style_model);

delete from telematics_rejected_row
where source not in (select unnest(style_model.sources) from style_model);
