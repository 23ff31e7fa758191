-- One row per session, source and tool: what that part of the context cost as it was sent again, call after call.
-- The rows add up to the cost of all input.
select
    session_id,
    source,  -- `start`, `summary`, `prompt`, `injected`, `reply` or `tool`; null where the record does not tell.
    tool,  -- The tool whose results these are; null unless the source is `tool`.
    sum(estimated_cost)::decimal(28, 10) as estimated_cost,  -- Its share of each call's input cost, added up.
    sum(additions)::bigint as additions,  -- How many times it added to the context.
    sum(added_tokens)::bigint as added_tokens,  -- The tokens that it added.
    sum(input_tokens)::bigint as input_tokens  -- Its tokens, counted again in each call that sent them.
from stg_context_parts
group by session_id, source, tool
order by session_id, estimated_cost desc nulls last, source, tool
