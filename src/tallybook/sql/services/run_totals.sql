-- One row per run: a traced one, or an agent's session that was given a score. Its settings are its first call's.
-- In a trial that has scores, a run that failed and has none scores 0, as do those of a trial in which all failed.
with graded as (
    select
        stg_runs.* exclude (trial),
        coalesce(stg_run_scores.label, stg_runs.trial) as label,
        score_name,
        score,
        correct,
        is_labelled
    from stg_runs
    left join stg_run_scores using (session_id)
),

usual as (
    select purpose as usual_purpose from graded
    where purpose <> 'embedding'
    group by purpose
    order by count(score) desc, purpose <> 'recall', count(*) desc, purpose
    limit 1
),

-- A trial with no label is named by its model, and by the settings that tell it from that model's other trials.
names as (
    select
        *,
        concat_ws(
            ' ',
            coalesce(model, '(unnamed)'),
            if(purpose <> usual_purpose, '(' || purpose || ')', null),
            if(count(distinct [level]) over alike > 1, 'level=' || coalesce(level, 'unset'), null),
            if(count(distinct [effort]) over kin > 1, 'effort=' || coalesce(effort, 'unset'), null),
            if(
                count(distinct [thinking_budget_tokens]) over kin > 1,
                'thinking=' || coalesce(thinking_budget_tokens::varchar, 'unset'),
                null
            ),
            if(
                count(distinct [max_output_tokens]) over kin > 1,
                'cap=' || coalesce(max_output_tokens::varchar, 'unset'),
                null
            )
        ) as name
    from (
        select distinct model, purpose, level, effort, thinking_budget_tokens, max_output_tokens
        from graded
        where label is null and purpose <> 'embedding'
    )
    cross join usual
    window
        alike as (partition by model, purpose),
        kin as (partition by model, purpose, level)
),

labels as (
    select
        label,
        purpose,
        concat_ws(' ', label, if(count(*) over (partition by label) > 1, '(' || purpose || ')', null)) as name
    from (select distinct label, purpose from graded where label is not null and purpose <> 'embedding')
),

tried as (
    select
        graded.*,
        coalesce(labels.name, names.name || if(names.name in (select name from labels), ' (no label)', '')) as trial
    from graded
    left join labels on graded.label = labels.label and graded.purpose = labels.purpose
    left join names
        on graded.label is null
        and graded.purpose = names.purpose
        and graded.model is not distinct from names.model
        and graded.level is not distinct from names.level
        and graded.effort is not distinct from names.effort
        and graded.thinking_budget_tokens is not distinct from names.thinking_budget_tokens
        and graded.max_output_tokens is not distinct from names.max_output_tokens
),

scales as (
    select purpose, coalesce(bool_and(score between 0 and 1), true) as is_share from graded group by purpose
),

scored as (
    select trial, count(score) > 0 or (count(error) = count(*) and sum(count(score)) over whole > 0) as has_scores
    from tried
    group by trial, purpose
    window whole as (partition by purpose)
)

select
    session_id,  -- The agent's id for the session.
    conversation_id,  -- The application's id for the run, which several may share.
    trace_id,
    agent,
    project,
    trial,  -- The trial's name: its label, or its model and what tells it from that model's other trials.
    label,  -- The label that was typed, or that the spans carry.
    purpose,  -- `main`, or the agent's name for a side task, such as `compression`.
    level,  -- The service's own level of work, such as Honcho's `minimal` to `max`.
    model,  -- The model that was asked for.
    served_model,  -- The model that answered.
    effort,
    thinking_budget_tokens,
    max_output_tokens,
    started_at,
    -- How long the whole run took.
    if(timing = 'none', null, (epoch_us(ended_at) - epoch_us(started_at)) / 1000) as latency_ms,
    error,  -- How the run failed; null if it was answered, also after a retry.
    is_cut,  -- Whether an output cap cut its last reply.
    coalesce(is_fallback, false) as is_fallback,  -- Whether another model answered after the first had failed.
    turns::bigint as turns,  -- Its own answered calls, or the service's count; null where only totals are known.
    coalesce(calls, 0)::bigint as calls,
    coalesce(failed_calls, 0)::bigint as failed_calls,
    -- Calls that timed out, retried ones included.
    greatest(timed_out_calls, coalesce(error = 'timeout', false)::bigint) as timeouts,
    largest_input_tokens,  -- The input of its largest call.
    input_tokens::bigint as input_tokens,  -- All input, cache reads and writes included.
    cache_read_tokens::bigint as cache_read_tokens,
    coalesce(unsplit_input_tokens, 0)::bigint as unsplit_input_tokens,
    output_tokens::bigint as output_tokens,  -- Output, reasoning included.
    -- Its answered calls at the frozen rates; null if any has no rate or no counts.
    if(calls is null, 0, estimated_cost) as estimated_cost,
    score_name,  -- The evaluation that gives the score, or `typed`.
    coalesce(score, if(has_scores and error is not null, 0, null)) as score,  -- Its score.
    case
        when tried.score is null then if(has_scores and error is not null, 0, null)
        when is_share or is_labelled then correct
    end as correct  -- 1 for a pass and 0 for a fail; without such a label, a score that is a share.
from tried
inner join scales using (purpose)
left join scored using (trial)
order by started_at, session_id
