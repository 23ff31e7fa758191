-- One row per trial and band of input size, which goes by a run's largest call. The band is null for runs with no
-- counted input, such as those whose first call timed out.
with banded as (
    select
        *,
        list_max([edge for edge in [0, 2000, 8000, 32000, 128000] if edge <= largest_input_tokens]) as band
    from run_totals
    where trial is not null
)

select
    trial,
    band::bigint as from_input_tokens,  -- The band's smallest input.
    -- Its end, exclusive; null for no limit.
    if(band = 128000, null, if(band = 0, 2000, band * 4))::bigint as below_input_tokens,
    count(*) as runs,  -- Runs, failed ones included.
    count(*) < 10 as too_few,  -- Whether there are fewer than ten runs.
    count(*) filter (error = 'timeout') as timed_out_runs,  -- Runs that ended in a timeout.
    quantile_cont(largest_input_tokens, 0.5) as median_input_tokens,  -- The median of the runs' largest inputs.
    -- The median time of a whole run. Its interval is from the ranks, and takes six runs.
    quantile_cont(latency_ms, 0.5) as median_latency_ms,
    quantile_cont(latency_ms, 0.95) as p95_latency_ms  -- The 95th percentile, interpolated linearly.
from banded
group by trial, band
order by trial, band nulls last
