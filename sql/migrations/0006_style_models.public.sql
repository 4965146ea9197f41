-- The driving-style models and what describes them. A fit replaces its method's rows.

create table style_model (
    method text primary key,
    recipe text not null,
    fitted_at timestamptz not null default now(),
    sources text[] not null,
    scores_gps boolean not null,
    summary jsonb not null,
    parameters jsonb not null
);

comment on table style_model is 'The fitted model of each driving-style method, as plain numbers.';
comment on column style_model.method is 'states, following, patterns or trips.';
comment on column style_model.recipe is 'default, or paper for the paper''s own procedure.';
comment on column style_model.fitted_at is 'When it was fitted. It holds until the next fit.';
comment on column style_model.sources is
'The files that it was fitted on or has scored; gps for the loaded GPS.';
comment on column style_model.scores_gps is
'Whether run scores new GPS with it. Not if it was fitted on a table of trips.';
comment on column style_model.summary is 'Its headline figures.';
comment on column style_model.parameters is 'All that scoring needs.';

create table style_topic_count (
    method text not null,
    topics integer not null,
    perplexity double precision,
    coherence double precision,
    stability double precision,
    chosen boolean not null
);

comment on table style_topic_count is 'How well each number of states or patterns fitted.';
comment on column style_topic_count.method is 'The method whose model this describes.';
comment on column style_topic_count.topics is 'The number tried.';
comment on column style_topic_count.perplexity is
'On documents left out of the fit. Lower is better.';
comment on column style_topic_count.coherence is
'UMass coherence of the ten top words. Higher is better.';
comment on column style_topic_count.stability is
'Mean cosine of matched topics from independent starts.';
comment on column style_topic_count.chosen is 'Whether the model has this number.';

create table style_component (
    method text not null,
    component integer not null,
    feature text not null,
    loading double precision not null,
    variance_share double precision not null,
    cumulative_share double precision not null,
    kept boolean not null
);

comment on table style_component is 'Principal components: a row per component and feature.';
comment on column style_component.method is 'The method whose model this describes.';
comment on column style_component.component is '1 holds the most variance.';
comment on column style_component.feature is 'The feature.';
comment on column style_component.loading is 'The feature''s weight in the component.';
comment on column style_component.variance_share is
'The component''s share of the variance, 0 to 1.';
comment on column style_component.cumulative_share is 'That of this component and those before it.';
comment on column style_component.kept is 'Whether the clustering uses the component.';

create table style_point (
    method text not null,
    style text not null,
    component_1 real not null,
    component_2 real,
    component_3 real
);

comment on table style_point is 'A sample of the clustered frames or trips, to plot.';
comment on column style_point.method is 'The method whose model this describes.';
comment on column style_point.style is 'The point''s style. Rare styles are sampled more.';
comment on column style_point.component_1 is 'First principal component.';
comment on column style_point.component_2 is 'Second principal component, if kept.';
comment on column style_point.component_3 is 'Third principal component, if kept.';

create table driving_behaviour (
    behaviour integer primary key,
    speed_kmh real not null,
    acceleration_ms2 real not null,
    jerk_ms3 real not null
);

comment on table driving_behaviour is
'The words of the driving states: centres of k-means clusters.';
comment on column driving_behaviour.behaviour is 'Its number.';
comment on column driving_behaviour.speed_kmh is 'Speed in km/h.';
comment on column driving_behaviour.acceleration_ms2 is 'Acceleration in m/s².';
comment on column driving_behaviour.jerk_ms3 is 'Jerk in m/s³.';

create table driving_state (
    state integer primary key,
    name text not null,
    share real not null,
    speed_kmh real not null,
    acceleration_rms_ms2 real not null,
    jerk_rms_ms3 real not null
);

comment on table driving_state is 'A way of driving: a topic over behaviours.';
comment on column driving_state.state is 'Its number, from slowest to fastest.';
comment on column driving_state.name is 'Its speed, and its steadiness against the fleet''s.';
comment on column driving_state.share is 'Its share of the fitted samples, 0 to 1.';
comment on column driving_state.speed_kmh is 'Mean speed in km/h.';
comment on column driving_state.acceleration_rms_ms2 is
'Root mean square acceleration in m/s². Lower is steadier.';
comment on column driving_state.jerk_rms_ms3 is 'Root mean square jerk in m/s³.';

create table driving_state_behaviour (
    state integer not null,
    behaviour integer not null,
    probability double precision not null
);

comment on table driving_state_behaviour is 'What each driving state is made of.';
comment on column driving_state_behaviour.state is 'The state.';
comment on column driving_state_behaviour.behaviour is 'The behaviour.';
comment on column driving_state_behaviour.probability is 'p(behaviour given state).';

create table following_cluster_count (
    clusters integer primary key,
    mean_squared_error double precision not null,
    silhouette double precision
);

comment on table following_cluster_count is 'Elbow and silhouette of the car-following frames.';
comment on column following_cluster_count.clusters is 'The number of clusters tried.';
comment on column following_cluster_count.mean_squared_error is
'Mean squared distance from a frame to its centre.';
comment on column following_cluster_count.silhouette is
'Mean silhouette, -1 to 1. Higher is better.';

create table following_style (
    style text not null,
    feature text not null,
    frames integer not null,
    mean double precision not null,
    minimum double precision not null,
    maximum double precision not null
);

comment on table following_style is
'The three clusters of car-following frames, feature by feature.';
comment on column following_style.style is
'aggressive, moderate or traditional, from shortest to longest time headway.';
comment on column following_style.feature is 'The feature, with its unit.';
comment on column following_style.frames is 'Fitted frames in the cluster.';
comment on column following_style.mean is 'The feature''s mean.';
comment on column following_style.minimum is 'Its least value.';
comment on column following_style.maximum is 'Its greatest value.';

create table driving_pattern (
    pattern integer primary key,
    name text not null,
    share real not null,
    top_words text not null,
    representative_trip text not null,
    representative_share real not null,
    representative_vehicle text not null,
    representative_driver text,
    representative_source text not null
);

comment on table driving_pattern is 'A pattern of drives: a topic over three-letter words.';
comment on column driving_pattern.pattern is 'Its number, from slowest to fastest.';
comment on column driving_pattern.name is 'Its commonest speed, and its manner.';
comment on column driving_pattern.share is 'Its share of the fitted seconds, 0 to 1.';
comment on column driving_pattern.top_words is 'Its five likeliest words.';
comment on column driving_pattern.representative_trip is
'The drive with the greatest share of it; see pattern_example.';
comment on column driving_pattern.representative_share is 'That share, 0 to 1.';
comment on column driving_pattern.representative_vehicle is 'That drive''s vehicle.';
comment on column driving_pattern.representative_driver is 'That drive''s driver, if known.';
comment on column driving_pattern.representative_source is 'That drive''s file, or gps.';

create table driving_pattern_word (
    pattern integer not null,
    word text not null,
    probability double precision not null
);

comment on table driving_pattern_word is 'What each pattern is made of.';
comment on column driving_pattern_word.pattern is 'The pattern.';
comment on column driving_pattern_word.word is
'Letters for longitudinal acceleration, lateral acceleration (- if unknown) and speed.';
comment on column driving_pattern_word.probability is 'p(word given pattern).';

create table pattern_example (
    pattern integer not null,
    elapsed_s real not null,
    word text not null,
    speed_kmh real not null,
    acceleration_ms2 real not null,
    lateral_ms2 real
);

comment on table pattern_example is
'The first half hour of each pattern''s most representative drive.';
comment on column pattern_example.pattern is 'The pattern.';
comment on column pattern_example.elapsed_s is 'Seconds into the drive.';
comment on column pattern_example.word is 'That second''s word.';
comment on column pattern_example.speed_kmh is 'Speed in km/h.';
comment on column pattern_example.acceleration_ms2 is 'Longitudinal acceleration in m/s².';
comment on column pattern_example.lateral_ms2 is
'Lateral acceleration in m/s², positive to the right.';

create table pattern_classifier (
    classifier text not null,
    features text not null,
    label text not null,
    drivers integer not null,
    drives integer not null,
    folds integer not null,
    auc double precision not null,
    sensitivity double precision not null,
    specificity double precision not null,
    accuracy double precision not null,
    kappa double precision not null
);

comment on table pattern_classifier is
'How well the labels of unseen drivers were predicted, drive by drive.';
comment on column pattern_classifier.classifier is 'random forest or logistic regression.';
comment on column pattern_classifier.features is
'patterns, or words for plain word shares as a baseline.';
comment on column pattern_classifier.label is 'The label taken as positive, against all others.';
comment on column pattern_classifier.drivers is 'Drivers with this label.';
comment on column pattern_classifier.drives is 'Drives with this label.';
comment on column pattern_classifier.folds is
'Folds of the cross-validation. Each driver is in one.';
comment on column pattern_classifier.auc is
'Area under the ROC curve: 0.5 is chance and 1 perfect.';
comment on column pattern_classifier.sensitivity is
'Share of the drives with this label that were given it.';
comment on column pattern_classifier.specificity is 'Share of the other drives that were not.';
comment on column pattern_classifier.accuracy is
'Share of all drives that were given their own label.';
comment on column pattern_classifier.kappa is 'Cohen''s kappa, over all labels.';

create table pattern_importance (
    pattern integer primary key,
    importance double precision not null
);

comment on table pattern_importance is 'Which patterns tell the labels apart.';
comment on column pattern_importance.pattern is 'The pattern.';
comment on column pattern_importance.importance is
'Its share of the random forest''s decrease in impurity.';

create table pattern_by_label (
    pattern integer not null,
    label text not null,
    mean_share double precision not null,
    share_sd double precision
);

comment on table pattern_by_label is 'Each pattern''s share in the drives with each label.';
comment on column pattern_by_label.pattern is 'The pattern.';
comment on column pattern_by_label.label is 'The label.';
comment on column pattern_by_label.mean_share is 'Mean share, 0 to 1.';
comment on column pattern_by_label.share_sd is 'Its standard deviation.';

create table trip_cleaning (
    action text not null,
    subject text not null,
    trips integer not null
);

comment on table trip_cleaning is 'What was dropped or filled in before trips were clustered.';
comment on column trip_cleaning.action is
'trips dropped, feature dropped, values imputed or trips kept.';
comment on column trip_cleaning.subject is 'The reason, or the feature.';
comment on column trip_cleaning.trips is 'The trips dropped, kept or lacking the feature.';

create table trip_clustering (
    normalisation text not null,
    stage integer not null,
    algorithm text not null,
    calinski_harabasz double precision,
    silhouette double precision,
    davies_bouldin double precision,
    sizes integer[] not null
);

comment on table trip_clustering is 'The clusterings of trips, compared.';
comment on column trip_clustering.normalisation is 'distance or duration.';
comment on column trip_clustering.stage is
'1 splits all trips in two; 2 splits the aggressive from the risky.';
comment on column trip_clustering.algorithm is
'k-means, DBSCAN, Gaussian mixture or evidence accumulation.';
comment on column trip_clustering.calinski_harabasz is
'Higher is better. Null for a single cluster, like the other scores.';
comment on column trip_clustering.silhouette is '-1 to 1; higher is better.';
comment on column trip_clustering.davies_bouldin is 'Lower is better.';
comment on column trip_clustering.sizes is
'Trips in each cluster, largest first. DBSCAN''s outliers count as one.';
