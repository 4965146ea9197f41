select
    normalisation,
    stage,
    algorithm,
    round(calinski_harabasz::numeric, 1) as calinski_harabasz,
    round(silhouette::numeric, 3) as silhouette,
    round(davies_bouldin::numeric, 3) as davies_bouldin,
    array_to_string(sizes, ' ') as sizes
from trip_clustering
order by normalisation asc, stage asc, calinski_harabasz desc nulls last;
