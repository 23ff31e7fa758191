-- One row per day, with the cards as they were last committed by its end, against the sessions so far.
-- Cards that git does not track have no history, and count on the last day alone.
with states as (
    select day, list, arg_max(cards, counted_at) as cards, arg_max(done, counted_at) as done
    from daily
    inner join (from card_counts where not is_current) on local_day(counted_at) <= day
    group by day, list

    union all
    select (select max(day) from daily), list, cards, done from loose_card_counts
    where list not in (select list from card_counts)
)

select
    day,
    sum(cards)::bigint as cards,
    sum(done)::bigint as cards_done,  -- Those that are ticked.
    any_value(sessions) as sessions,
    -- Sessions started up to and on that day.
    (sum(any_value(sessions)) over (order by day))::bigint as sessions_so_far
from daily
left join states using (day)
where exists (from stg_card_counts)
group by day
order by day
