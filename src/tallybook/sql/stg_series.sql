-- One row per session that no person started: a scheduled one, or one of a strictly periodic series.
-- A series is five or more sessions of one prompt, of one agent and project, a whole number of minutes apart, give or
-- take a hundredth of that (5 to 60 seconds). Runs may be missing. The regularity must be too great for chance.
with starts as (
    select session_id, dense_rank() over (order by agent, project) as lot, epoch(started_at) as second
    from session_totals
    where kind = 'root' and prompts <= 1 and messages > 0
),

gaps as (
    select lot, unnest([lead(second, 1) over next, lead(second, 2) over next, lead(second, 3) over next]) - second as gap
    from starts
    window next as (partition by lot order by second)
),

periods as (
    select lot, period, least(greatest(period / 100, 5), 60) as slack
    from (
        select lot, 60 * round(gap / 60) as period from gaps where gap > 30
        group by lot, period having count(*) >= 4
        qualify row_number() over (partition by lot order by count(*) desc, period) <= 20
        union
        select lot, unnest([3600, 6 * 3600, 12 * 3600, 86400, 7 * 86400]) from starts group by lot
    )
),

links as (
    select one.lot, period, slack, one.session_id as first_id, one.second as first_second, next.session_id as next_id, next.second as next_second
    from (from starts inner join periods using (lot)) as one
    asof inner join starts as next on one.lot = next.lot and one.second + period - slack <= next.second
    where next.second <= one.second + period + slack
),

phased as (
    select
        lot,
        period,
        slack,
        session_id,
        second,
        bool_or(is_link) as is_link,
        (second - min(second) over (partition by lot, period) + period * 0.382) % period as phase
    from (
        select lot, period, slack, first_id as session_id, first_second as second, true as is_link from links
        union all
        select lot, period, slack, next_id, next_second, false from links
    )
    group by lot, period, slack, session_id, second
),

grouped as (
    select *, count(*) filter (step > slack) over (partition by lot, period order by phase) as series
    from (select *, phase - lag(phase) over (partition by lot, period order by phase) as step from phased)
),

series as (
    select lot, period, slack, series, count(*) as runs, count(*) filter (is_link) as links, min(second) as first_second, max(second) as last_second
    from grouped
    group by all
    having runs >= 5 and links >= 0.75 * runs and max(phase) - min(phase) <= greatest(2 * slack, period / 20)
),

-- With so many starts in that time, a link has this chance by accident; any start and period might have begun it.
unlikely as (
    select lot, period, series, runs
    from series
    inner join starts using (lot)
    group by lot, period, slack, series, runs, links, first_second, last_second
    having links * log10(2 * slack * count(*) filter (second between first_second and last_second) / (last_second - first_second))
        + log10(25 * count(*)) < -2
)

select session_id, 'scheduled' as kind, regexp_extract(session_id, '^cron_(.+)_\d{8}_\d{6}', 1) as series, null as period
from sessions
where kind = 'scheduled'

union all
(
    select distinct on (session_id) session_id, 'periodic', concat_ws(' ', lot, period, series), period
    from grouped
    inner join unlikely using (lot, period, series)
    order by session_id, runs desc, period
)
