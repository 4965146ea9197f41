select
    classifier,
    features,
    label,
    round(auc::numeric, 2) as auc,
    round(sensitivity::numeric, 2) as sensitivity,
    round(specificity::numeric, 2) as specificity,
    round(accuracy::numeric, 2) as accuracy,
    round(kappa::numeric, 2) as kappa
from pattern_classifier
order by features asc, classifier desc, label asc;
