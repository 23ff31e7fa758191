-- One row per trial and measure on which trials are compared, with its interval.
select
    trial,
    unnest([1, 2, 3, 4]) as place,
    unnest(['score', 'timeout_share', 'median_latency_ms', 'cost_per_run']) as measure,
    unnest([score, timeout_share, median_latency_ms, cost_per_run::double]) as value,
    unnest([score_low, timeout_share_low, median_latency_low_ms, cost_per_run_low::double]) as low,
    unnest([score_high, timeout_share_high, median_latency_high_ms, cost_per_run_high::double]) as high
from trials
