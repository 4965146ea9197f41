-- A trip model stored its features as a jsonb object, which sorts its keys, while its arrays kept
-- the order of the fit. Store the features as an array in that order.
--
-- style_component names each feature's loadings, and the model has the same loadings by position.
-- Features with equal loadings are ambiguous, unless all their other parameters are equal too, or
-- style_component is still in insertion order.
--
-- The key needs_rescoring tells repair_trip_scores to recompute trip_style. A model whose order is
-- lost gets the key needs_refit instead.

with model as (
    select
        parameters -> 'features' as features,
        parameters -> 'rule' as rule
    from style_model
    where method = 'trips'
),

component_row as (
    select
        feature,
        component,
        loading,
        kept,
        row_number() over (partition by component order by ctid) - 1 as physical_index
    from style_component
    where method = 'trips'
),

named_feature as (
    select
        feature,
        array_agg(loading order by component) filter (where kept) as loadings,
        min(physical_index) as first_index,
        max(physical_index) as last_index,
        row_number() over (
            partition by array_agg(loading order by component) filter (where kept)
            order by mode() within group (order by physical_index), feature
        ) as tie_rank
    from component_row
    group by feature
),

array_column as (
    select
        axis.feature_index,
        array(
            select (component.loadings ->> axis.feature_index)::double precision
            from
                jsonb_array_elements(model.rule #> '{projection,components}')
                with ordinality as component (loadings, number)
            order by component.number
        ) as loadings,
        jsonb_build_array(
            model.rule #> '{projection,mean}' -> axis.feature_index,
            model.rule #> '{norm,coefficients}' -> axis.feature_index,
            model.rule -> 'medians' -> axis.feature_index,
            model.rule -> 'rates' -> axis.feature_index
        ) as other_parameters
    from model
    cross join
        generate_series(0, jsonb_array_length(model.rule #> '{projection,mean}') - 1)
            as axis (feature_index)
),

ranked_column as (
    select
        feature_index,
        loadings,
        row_number() over tie as tie_rank,
        other_parameters = first_value(other_parameters) over tie as is_interchangeable
    from array_column
    window tie as (partition by loadings order by feature_index)
),

recovered as (
    select
        jsonb_agg(
            jsonb_build_object('name', named.feature, 'columns', model.features -> named.feature)
            order by ranked.feature_index
        ) as features,
        bool_and(coalesce(model.features ? named.feature, false))
        and (
            bool_and(ranked.is_interchangeable)
            or bool_and(ranked.feature_index = all(array[named.first_index, named.last_index]))
        ) as is_certain
    from model
    cross join ranked_column as ranked
    left join named_feature as named
        on ranked.loadings = named.loadings and ranked.tie_rank = named.tie_rank
)

update style_model
set
    parameters = style_model.parameters || case
        when recovered.is_certain
            then jsonb_build_object('features', recovered.features, 'needs_rescoring', true)
        else jsonb_build_object('needs_refit', true)
    end
from recovered
where
    style_model.method = 'trips'
    and jsonb_typeof(style_model.parameters -> 'features') = 'object';
