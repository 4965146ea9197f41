-- Topic models. Every model keeps its rows in stored_model and stored_topic; the other tables
-- hold the current models only.

create table stored_model (
    model_id integer generated always as identity primary key,
    analysis text not null,
    period text not null,
    fingerprint text not null,  -- of its words and settings
    fitted_at timestamptz not null default now(),
    replaced_at timestamptz,
    position integer not null default 0,  -- in the settings
    leads boolean not null default false,
    document text not null,
    word text not null,
    hours text not null,
    day_type text not null,
    first_day date not null,
    last_day date not null,
    days integer not null,
    documents integer not null,
    words bigint not null,
    links integer not null,
    trips_without_word integer not null,
    engine text not null,
    topics integer not null,
    alpha double precision not null,
    beta double precision not null,
    smoothing double precision not null,
    restarts integer not null,
    seed integer not null,
    trace_iterations integer[] not null,
    trace_perplexities double precision[] not null,
    held_out_from date,
    scoring text,
    scored_words bigint,
    unseen_words bigint,
    perplexity double precision,
    unsmoothed_perplexity double precision,
    baseline_perplexity double precision,
    gain_z double precision,
    coherence double precision not null,
    stability double precision not null,
    halves_stability double precision,
    between_topic_cosine double precision not null,
    verdict text not null,
    verdict_reason text not null
);
create unique index on stored_model (analysis, period) where replaced_at is null;

create table stored_topic (
    model_id integer not null references stored_model on delete cascade,
    topic integer not null,
    significance double precision not null,
    coherence double precision not null,
    stability double precision not null,
    previous_cosine double precision,
    first_model_id integer not null,
    colour text,
    label text,
    population_correlation double precision,
    representative_words text[] not null,
    main_links bigint[] not null,  -- what is kept of its links once the model is replaced
    main_frequencies real[] not null,
    primary key (model_id, topic)
);

create table stored_topic_link (
    link_id bigint not null,
    frequency double precision not null,
    p_link_given_topic double precision not null,
    p_topic_given_link double precision not null,
    fid integer generated always as identity (cycle) primary key,
    model_id integer not null,
    topic integer not null,
    rank integer not null,
    representative boolean not null,
    strongest boolean not null,  -- the link's highest p(link | topic)
    dominant boolean not null  -- the link's highest p(topic | link)
);
create index on stored_topic_link (link_id);
create index on stored_topic_link (model_id, topic) where representative;
create index on stored_topic_link (model_id) where dominant;

create table stored_document (
    model_id integer not null,
    document text not null,
    links bigint[] not null,
    counts integer[] not null,
    topics integer[] not null,
    shares double precision[] not null,
    primary key (model_id, document)
);

create table stored_trial (
    model_id integer not null,
    trial integer not null,
    topics integer not null,
    alpha double precision not null,
    beta double precision not null,
    smoothing double precision not null,
    perplexity_ratio double precision not null,
    primary key (model_id, trial)
);

create table stored_topic_zone (
    model_id integer not null,
    topic integer not null,
    zone text not null,
    frequency double precision not null,
    share double precision not null,
    lift double precision not null,
    population double precision,
    primary key (model_id, topic, zone)
);

create table stored_topic_place (
    model_id integer not null,
    topic integer not null,
    kind text not null,
    share double precision not null,
    city_share double precision not null,
    primary key (model_id, topic, kind)
);

create table stored_topic_change (
    fid integer generated always as identity (cycle) primary key,
    from_model_id integer not null,
    from_topic integer not null,
    to_model_id integer not null,
    to_topic integer not null,
    link_id bigint not null,
    change text not null,
    from_p_link_given_topic double precision not null,
    to_p_link_given_topic double precision not null
);
