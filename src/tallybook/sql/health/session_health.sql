-- One row per session, with its own work: a subagent's or a continuation's is not added to its parent's.
with facts as (
    select session_id, count(*) as compactions from extra_rows where kind = 'summary' group by session_id

    union all by name
    select session_id, max(input_tokens) as peak_context_tokens
    from priced_usage
    where is_one_call(basis, latency_ms) and purpose <> 'advisor'
    group by session_id

    union all by name
    select session_id, sum(epoch(ended_at) - epoch(began_at)) as active_seconds from stg_stretches group by session_id

    union all by name
    select session_id, count(failed) as finished, count(*) filter (is_failure(tool, failed)) as tool_failures
    from tool_calls
    group by session_id

    union all by name
    select
        session_id,
        count(*) as findings,
        count(*) filter (kind = 'repetition_loop') as loops,
        count(*) filter (kind = 'false_commit_claim') as claims,
        count(*) filter (kind = 'pseudo_tool_call') as imitations,
        count(*) filter (kind = 'edit_collision') as collisions
    from findings
    group by session_id

    union all by name
    select session_id, count(*) as commits, count(*) filter (evidence = 'sha') as by_sha
    from commit_sessions
    group by session_id
),

summed as (
    select session_id, max(columns(* exclude (session_id))) from facts group by session_id
)

select
    session_id,
    session_totals.agent,
    session_totals.kind,
    session_totals.project,
    session_totals.started_at,
    messages,
    coalesce(compactions, 0) as compactions,  -- Times that its history was summarised.
    peak_context_tokens,  -- The largest input of one call.
    -- Time between messages and calls that are up to five minutes apart.
    round(coalesce(active_seconds, 0))::bigint as active_seconds,
    tool_calls,
    coalesce(tool_failures, 0) as tool_failures,  -- Tool calls whose result is an error.
    tool_failures / nullif(finished, 0) as tool_failure_share,  -- Those as a share of the calls with a result.
    -- Its rows in `findings`; null if its text was not measured.
    if(is_measured, coalesce(findings, 0), null) as findings,
    if(is_measured, coalesce(loops, 0), null) as repetition_loops,  -- Those of that kind.
    if(is_measured, coalesce(claims, 0), null) as false_commit_claims,  -- Those of that kind.
    if(is_measured, coalesce(imitations, 0), null) as pseudo_tool_calls,  -- Those of that kind.
    if(is_measured, coalesce(collisions, 0), null) as edit_collisions,  -- Those of that kind.
    estimated_cost,
    -- Commits traced to it; null without a repository or measures.
    if(is_measured and has_commits, coalesce(commits, 0), null) as commits,
    -- Those whose id is in a tool's output.
    if(is_measured and has_commits, coalesce(by_sha, 0), null) as commits_by_sha
from session_totals
inner join sessions using (session_id)
left join summed using (session_id)
cross join stg_snapshot
order by session_totals.started_at, session_id
