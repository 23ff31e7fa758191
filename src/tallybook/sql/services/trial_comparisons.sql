-- One row per ordered pair of trials and measure: the second minus the first. The interval joins the two trials' own,
-- as in Newcombe's method. Of more than 200 trials, it covers those with scores and the most runs.
with largest as (
    select * from trials order by score is null, runs desc, trial limit 200
),

pairs as (
    select
        a.trial as trial_a,
        b.trial as trial_b,
        a.too_few or b.too_few as too_few,
        concat_ws(
            ', ',
            if(a.purpose <> b.purpose, 'purpose', null),
            if(a.level is distinct from b.level, 'level', null),
            if(a.model is distinct from b.model, 'model', null),
            if(a.effort is distinct from b.effort, 'effort', null),
            if(a.thinking_budget_tokens is distinct from b.thinking_budget_tokens, 'thinking budget', null),
            if(a.max_output_tokens is distinct from b.max_output_tokens, 'output cap', null)
        ) as differs_in,
        (a.purpose, a.level, a.model, a.max_output_tokens) is not distinct from
            (b.purpose, b.level, b.model, b.max_output_tokens)
            and (a.effort, a.thinking_budget_tokens) is distinct from (b.effort, b.thinking_budget_tokens)
            as only_thinking_differs
    from largest as a
    inner join largest as b on a.trial <> b.trial
)

select
    trial_a,  -- The first trial.
    trial_b,  -- The second.
    differs_in,  -- The settings in which they differ.
    a.measure,  -- `score`, `timeout_share`, `median_latency_ms` or `cost_per_run`.
    a.value as value_a,  -- The first trial's.
    b.value as value_b,  -- The second's.
    b.value - a.value as difference,  -- The second minus the first.
    -- The lower end of its interval.
    difference - sqrt((b.value - b.low) ** 2 + (a.high - a.value) ** 2) as difference_low,
    difference + sqrt((b.high - b.value) ** 2 + (a.value - a.low) ** 2) as difference_high,  -- The upper end.
    -- Whether both have ten runs and the interval leaves out zero.
    not too_few and coalesce(difference_low > 0 or difference_high < 0, false) as is_clear,
    too_few,
    only_thinking_differs  -- Whether they differ in effort or thinking budget, and in no other setting.
from pairs
inner join stg_trial_measures as a on trial_a = a.trial
inner join stg_trial_measures as b on trial_b = b.trial and a.place = b.place
order by trial_a, trial_b, a.place
