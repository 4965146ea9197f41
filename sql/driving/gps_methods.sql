-- The methods whose stored model scores GPS. Empty if `styles` has no invalidated range.
select method from style_model
where
    scores_gps and exists (
        select 1 from invalidated_range
        where invalidated_range.step = 'styles'
    )
order by method;
