-- One row per count of a group of cards: those from git, and those of files that it does not track.
select *, true as is_pinned from card_counts
union all by name
select *, false as is_pinned, true as is_current from loose_card_counts
