-- One row per change in the settings that calls really ran with: for a service, from one run to the next of a purpose
-- and level; for an agent, within a session. Where labelled trials take turns, each is set against its own last run.
with keyed as (
    select
        *,
        {
            'model': model,
            'served': model_key(served_model),
            'effort': effort,
            'budget': thinking_budget_tokens,
            'cap': max_output_tokens
        } as settings
    from stg_setting_steps
),

compared as (
    select
        *,
        lag(settings) over (partition by stream, trial order by started_at, place) as in_trial,
        if(
            trial is not null and in_trial is not null,
            in_trial,
            lag(settings) over (partition by stream order by started_at, place)
        ) as earlier,
        row_number() over (partition by stream, settings order by started_at, place) > 1 as was_seen
    from keyed
)

select
    started_at as changed_at,  -- The time of the first call with the new settings.
    agent,
    project,
    purpose,
    level,
    session_id,
    trial,  -- The labelled trial that it ran in.
    concat_ws(
        ', ',
        changed('model', earlier.model, model),
        if(earlier.model = model, changed('served_model', earlier.served, settings.served), null),
        changed('effort', earlier.effort, effort),
        changed('thinking', earlier.budget, thinking_budget_tokens),
        changed('cap', earlier.cap, max_output_tokens)
    ) as change,  -- What changed, in words.
    was_seen as is_revert,  -- Whether these settings had been in use before.
    -- Whether an earlier run of its labelled trial had others.
    trial is not null and in_trial is not null as is_inside_trial,
    earlier.model as previous_model,  -- The one before.
    model,
    served_model,
    earlier.effort as previous_effort,  -- The one before.
    effort,
    earlier.budget as previous_thinking_budget_tokens,  -- The one before.
    thinking_budget_tokens,
    earlier.cap as previous_max_output_tokens,  -- The one before.
    max_output_tokens
from compared
where earlier is not null and earlier is distinct from settings
order by started_at, place, purpose
