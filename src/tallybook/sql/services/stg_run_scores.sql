-- One row per run with a score or a typed label. A typed score wins over events. Of a purpose's evaluations, the one
-- that judged the most runs counts, and several on one run give their mean.
with measured as (
    select
        session_id,
        purpose,
        name,
        avg(score)::double as score,
        avg(coalesce(is_correct::integer, if(score between 0 and 1, score, null)))::double as correct,
        bool_and(is_correct is not null) as is_labelled
    from scores
    inner join (select session_id, purpose from stg_runs) using (session_id)
    where source = 'event'
    group by session_id, purpose, name
),

chosen as (
    select distinct on (purpose) purpose, name from measured group by purpose, name order by count(*) desc, name
),

typed as (
    select session_id, score::double as score, trial from scores where source = 'typed'
)

select
    session_id,
    typed.trial as label,
    if(typed.score is null, events.name, 'typed') as score_name,
    coalesce(typed.score, events.score) as score,
    coalesce(typed.score, events.correct) as correct,
    typed.score is null and is_labelled as is_labelled
from (from measured semi join chosen using (purpose, name)) as events
full join typed using (session_id)
