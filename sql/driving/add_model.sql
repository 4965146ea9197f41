insert into style_model (method, recipe, sources, scores_gps, summary, parameters)
values (%(method)s, %(recipe)s, '{}', %(scores_gps)s, %(summary)s, %(parameters)s);
