select
    label_of,
    coalesce(style, 'too little data') as style,
    count(*) as profiles
from driver_profile
group by label_of, style
order by label_of, style;
