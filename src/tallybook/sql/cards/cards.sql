-- One row per group of cards, as it stood at the cutoff if `is_pinned`, and else when it was collected.
select list, label, cards, done as cards_done, done / cards as done_share, is_pinned
from stg_card_counts
where is_current
order by list, place
