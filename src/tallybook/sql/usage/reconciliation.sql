-- One row per pair of figures that ought to agree, with left minus right as the gap.
-- A pair is left out where the snapshot lacks its source. Counters and merges are as they stood when collected.
with stored_rows as (
    select session_id from messages
    union all
    select session_id from extra_rows
),

bill_parts as (
    select
        currency,
        sum(amount) filter (category is null and day in (select day from stg_bill_days where is_breakdown)) as days,
        sum(amount) filter (is_breakdown) as categories,
        bool_or(is_breakdown and overruns) as overruns
    from stg_bill_days
    group by currency
    having bool_or(is_breakdown)
),

bill as (
    select currency, sum(amount) as amount
    from stg_bill_owners
    where not is_breakdown
    group by currency
),

covered as (
    select sum(estimated_cost) as estimated_cost, sum(unpriced_tokens) as unpriced_tokens
    from stg_split_accounts
    where basis = 'allocated'
),

active_days as (
    select day, day not in (select day from stg_unbilled_days) as is_billed
    from daily
    where messages > 0 or calls > 0 or output_tokens > 0
),

pairs (place, name, left_value, right_value, unit, explanation) as (
    select
        1,
        'counters_vs_rows',
        sum(message_count - rows_outside),
        (select count(*) from stored_rows semi join message_counters using (session_id)),
        'messages',
        'The sessions'' own counters, less their rows outside the period, against the rows stored. '
        || 'Counters are reset by compaction, so rows are what is counted.'
    from message_counters
    having count(*) > 0

    union all
    select
        2,
        'rows_vs_messages',
        message_rows,
        messages,
        'messages',
        'Rows stored against distinct messages. The gap is copies from compaction and branching, '
        || 'summaries and bookkeeping rows.'
    from totals
    where messages is not null

    union all
    select
        3,
        'tokens_vs_logged',
        input_tokens + output_tokens,
        input_tokens + output_tokens - apportioned_tokens,
        'tokens',
        'All tokens against those dated call by call. The gap comes from counters, and its days are apportioned.'
    from totals
    where input_tokens is not null

    union all
    select
        4,
        'tokens_vs_pinned',
        input_tokens + output_tokens,
        input_tokens + output_tokens - unpinned_tokens,
        'tokens',
        'All tokens against those fixed by the cutoff. The gap is a share of counters that kept growing, '
        || 'and may differ in a later collection.'
    from totals
    where input_tokens is not null

    union all
    select
        5,
        'bill_days_vs_categories',
        days,
        categories,
        currency,
        'The bill''s days against the categories that break them down. '
        || if(overruns, 'A category covers days outside the period, and is cut to it evenly.', 'Rounding leaves cents; more is a missing row or a slip.')
    from bill_parts

    union all
    select
        6,
        'billed_vs_estimated',
        bill.amount,
        if(bill.currency = 'USD', covered.estimated_cost, null),
        bill.currency,
        'The bill for usage against the same provider''s tokens on the billed days, at list prices. '
        || case
            when bill.currency <> 'USD' then 'Estimates are in USD, so they cannot be compared.'
            when covered.estimated_cost is null then 'No priced call is known to belong to this bill.'
            when covered.unpriced_tokens > 0
                then format('{:,} tokens have no price and are left out.', covered.unpriced_tokens::bigint)
            else 'Discounts lower a bill; calls that the agent does not record raise it.'
        end
    from bill
    cross join covered

    union all
    select
        7,
        'active_days_vs_billed',
        count(*),
        count(*) filter (is_billed),
        'days',
        'Days with agent activity against those of them on which all of it has a bill.'
        || coalesce(
            ' No bill for ' || array_to_string((list(day order by day) filter (not is_billed))[:7], ', ')
            || if(count(*) filter (not is_billed) > 7, ' and later days.', '.'),
            ''
        )
    from active_days
    having count(*) > 0

    union all
    select
        8,
        'commits_now_vs_cutoff',
        (select count(*) from commits) + sum(merged_later),
        (select count(*) from commits),
        'commits',
        'Commits of the period that HEAD reaches now against those that it reached at the cutoff. '
        || 'The gap was merged later and is not counted.'
        || if(bool_or(is_shallow), ' A clone is shallow, so older commits are missing from both.', '')
    from repositories
    having count(*) > 0

    union all
    select
        9,
        'skipped_records',
        skipped_records,
        0,
        'records',
        'Malformed records, which are in no figure. The manifest gives the reasons.'
    from stg_snapshot
    where skipped_records > 0
)

select name, left_value, right_value, left_value - right_value as gap, unit, explanation
from pairs
order by place, unit
