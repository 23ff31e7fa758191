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
    started_at as changed_at,
    agent,
    project,
    purpose,
    level,
    session_id,
    trial,
    concat_ws(
        ', ',
        changed('model', earlier.model, model),
        if(earlier.model = model, changed('served_model', earlier.served, settings.served), null),
        changed('effort', earlier.effort, effort),
        changed('thinking', earlier.budget, thinking_budget_tokens),
        changed('cap', earlier.cap, max_output_tokens)
    ) as change,
    was_seen as is_revert,
    trial is not null and in_trial is not null as is_inside_trial,
    earlier.model as previous_model,
    model,
    served_model,
    earlier.effort as previous_effort,
    effort,
    earlier.budget as previous_thinking_budget_tokens,
    thinking_budget_tokens,
    earlier.cap as previous_max_output_tokens,
    max_output_tokens
from compared
where earlier is not null and earlier is distinct from settings
order by started_at, place, purpose
