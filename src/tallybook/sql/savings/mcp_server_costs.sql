-- One row per MCP server: what its tools' results cost in the context. Their definitions are part of `start`.
with named as (
    select *, mcp_server_of(tool) as server
    from stg_context_parts
)

select
    server,  -- The server, as its tools' names give it.
    count(distinct session_id) as sessions,  -- Sessions whose context held its results.
    sum(additions)::bigint as results,  -- Results that entered a context.
    sum(added_tokens)::bigint as added_tokens,  -- Their tokens.
    sum(estimated_cost)::decimal(28, 10) as estimated_cost  -- Their share of the input cost.
from named
where server <> ''
group by server
order by estimated_cost desc nulls last, server
