-- One row per group of cards, as it stood at the cutoff if `is_pinned`, and else when it was collected.
select
    list,  -- The file.
    label,
    cards,
    done as cards_done,  -- Those that are ticked.
    done / cards as done_share,  -- Their share.
    is_pinned  -- Whether it was read from git at the cutoff.
from stg_card_counts
where is_current
order by list, place
