-- One row per agent and tool, the most used first. A call with no result by the cutoff is in no failure rate.
select
    agent,
    tool,
    count(*) as tool_calls,
    count(failed) as finished,
    count(*) filter (failed) as failures,
    failures / nullif(finished, 0) as failure_share
from tool_calls
left join sessions using (session_id)
group by agent, tool
order by count(*) desc, agent, tool
