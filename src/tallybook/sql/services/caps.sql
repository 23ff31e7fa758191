-- One row per model, purpose, level and output cap: output and turns against their caps, and what cut replies cost.
-- A turn cap is hit by a run that went past it for a last answer, or that reached it still asking for a tool.
with replies as (
    select
        asked_model as model,
        purpose,
        level,
        max_output_tokens,
        sum(calls)::bigint as calls,
        quantile_cont(output_tokens, 0.5) filter (is_one_call(basis, latency_ms)) as median_output_tokens,
        max(output_tokens) filter (is_one_call(basis, latency_ms)) as largest_output_tokens,
        if(count(stop_reason) + count(max_output_tokens) > 0, count(*) filter (is_cut), null) as cut_replies,
        sum(if(is_cut, estimated_cost, 0)) as cut_cost,
        bool_and(not is_cut or (is_one_call(basis, latency_ms) and estimated_cost is not null)) as knows_cost
    from stg_calls
    where calls > 0 and purpose <> 'embedding'
    group by all
),

turns as (
    select
        model,
        stg_runs.purpose,
        stg_runs.level,
        max_output_tokens,
        count(*) as runs,
        any_value(turn_cap) as turn_cap,
        quantile_cont(turns, 0.5) as median_turns,
        max(turns)::bigint as most_turns,
        sum((turns >= turn_cap)::integer)::bigint as runs_at_turn_cap,
        sum((turns + wanted_more::integer > turn_cap)::integer)::bigint as turn_cap_hits
    from stg_runs
    left join stg_turn_caps as named
        on stg_runs.purpose = named.purpose and stg_runs.level is not distinct from named.level
    where stg_runs.purpose <> 'embedding' and calls + failed_calls > 0
    group by all
),

joined as (
    select
        coalesce(replies.model, turns.model) as model,
        coalesce(replies.purpose, turns.purpose) as purpose,
        coalesce(replies.level, turns.level) as level,
        coalesce(replies.max_output_tokens, turns.max_output_tokens) as max_output_tokens,
        replies.* exclude (model, purpose, level, max_output_tokens),
        turns.* exclude (model, purpose, level, max_output_tokens)
    from replies
    full join turns
        on replies.purpose = turns.purpose
        and replies.model is not distinct from turns.model
        and replies.level is not distinct from turns.level
        and replies.max_output_tokens is not distinct from turns.max_output_tokens
)

select
    model,
    purpose,
    level,
    joined.max_output_tokens,
    coalesce(calls, 0) as calls,
    median_output_tokens,  -- The median reply.
    largest_output_tokens,  -- The longest.
    -- The median reply as a share of the cap.
    median_output_tokens / nullif(joined.max_output_tokens, 0) as output_cap_share,
    -- Replies that the cap cut; null with neither caps nor stop reasons recorded.
    if(joined.calls is null, 0, cut_replies) as cut_replies,
    joined.cut_replies / joined.calls as cut_share,  -- Those as a share of the calls.
    -- The estimate for those calls, input included; null if any is unknown.
    if(joined.calls is null, 0, if(knows_cost and joined.cut_replies is not null, cut_cost, null)) as cut_cost,
    joined.runs,
    joined.turn_cap,
    median_turns,  -- The median run's turns.
    most_turns,  -- The most that a run took.
    runs_at_turn_cap,  -- Runs that used every turn that they had.
    turn_cap_hits,  -- Those of them that wanted more.
    turn_cap_hits / joined.runs as turn_cap_share,  -- Hits as a share of the runs.
    more_turns_at,
    more_output_at,
    coalesce(is_inverted, false) as is_inverted
from joined
left join cap_ladder using (purpose, level)
order by purpose, level_rank(level), level, model, joined.max_output_tokens
