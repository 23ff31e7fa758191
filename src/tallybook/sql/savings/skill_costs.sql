-- One row per skill: what its instructions cost in the context, once a tool call had loaded them.
select
    skill,  -- Its name.
    count(distinct session_id) as sessions,  -- Sessions whose context held it.
    sum(additions)::bigint as loads,  -- How many times it entered a context.
    sum(added_tokens)::bigint as added_tokens,  -- The tokens that it added.
    sum(estimated_cost)::decimal(28, 10) as estimated_cost  -- Its share of the input cost.
from stg_context_parts
where skill is not null
group by skill
order by estimated_cost desc nulls last, skill
