select
    clusters,
    round(mean_squared_error::numeric, 3) as mean_squared_error,
    round(silhouette::numeric, 3) as silhouette
from following_cluster_count
order by clusters;
