select 'trips' as subject, style, count(*) as count from trip_style
group by style
union all
select 'following' as subject, style, count(*) as count from vehicle_following_style
group by style
union all
select 'profiles' as subject, style, count(*) as count from driver_profile
group by style
union all
select 'aberrant' as subject, kind as style, count(distinct driver) as count from aberrant_driver
group by kind
order by subject asc, count desc, style asc;
