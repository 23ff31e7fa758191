-- One row per call whose input is known, beside the call before it in its conversation.
-- A session with any call in scope is here whole, so that no filter changes what came before a call.
with calls as (
    select
        *,
        coalesce(
            uncached_input_tokens + cache_read_tokens + cache_write_5m_tokens + cache_write_1h_tokens,
            unsplit_input_tokens
        ) as input_tokens,
        -- Each call of these side tasks begins afresh.
        hash(session_id, purpose, if(
            purpose in ('compaction', 'compression', 'declined', 'embedding') or purpose like 'title%', usage_id, ''
        )) as conversation,
        case when cache_write_1h_tokens > cache_write_5m_tokens then 3600 when cache_write_5m_tokens > 0 then 300 end
            as written_seconds
    from all_model_usage
    where calls = 1 and is_one_call(basis, latency_ms) and session_id in (select session_id from model_usage)
),

paired as (
    select
        usage_id,
        session_id,
        conversation,
        purpose = 'main' as is_main,
        occurred_at,
        input_tokens,
        prompt_size,
        injected_size,
        row_number() over in_order as step,
        lag(occurred_at) over in_order as before_at,
        lag(input_tokens) over in_order as before_input_tokens,
        lag(output_tokens + coalesce(missing_output_tokens, 0)) over in_order as before_output_tokens,
        lag(hash(provider, model)) over in_order <> hash(provider, model) as is_switch,
        coalesce(
            context_change,
            if(lag(hash(effort, thinking_budget_tokens, service_tier)) over in_order
                <> hash(effort, thinking_budget_tokens, service_tier), 'settings_changed', null)
        ) as context_change,
        written_seconds,
        lag(written_seconds ignore nulls) over in_order as before_seconds
    from calls
    where input_tokens > 0
    window in_order as (partition by conversation order by occurred_at, usage_id)
),

summaries as (
    select session_id, occurred_at as summarised_at from all_extra_rows where kind = 'summary'
    union all
    select session_id, started_at from all_sessions where kind = 'continuation'
),

compacted as (
    select distinct conversation, step
    from summaries
    asof join (from paired where is_main) as main
        on summaries.session_id = main.session_id and summarised_at <= main.occurred_at
)

select
    paired.* exclude (before_at, written_seconds, before_seconds),
    (epoch_us(occurred_at) - epoch_us(before_at)) / 1e6 as pause_seconds,
    coalesce(before_seconds, 300) as lifetime_seconds,
    coalesce(written_seconds, lifetime_seconds) as own_lifetime_seconds,
    compacted.step is not null as is_compacted
from paired
left join compacted using (conversation, step)
