"""The views' reason codes, and their words."""

from tallybook.basics.language import say

REASONS = {
    # The basis of `cache_split`
    "bill_is_per_key": "A bill is per key, and has no split by agent, model or project.",
    "no_bill": "There is no bill for usage.",
    "several_currencies": "The bill is in several currencies.",
    "unclear_owner": "It is unclear whose bill it is: name one of {names} in a provider column.",
    "bill_without_calls": "The bill names a provider or model with no calls on its days; the providers in use are "
    "{names}.",
    "no_categories": "The bill has no token categories.",
    "category_overruns": "A category of the bill covers days outside the period.",
    "some_days_only": "Only the days that have categories are covered.",
    "no_list_price": "The calls that it covers have no list price to divide it by.",
    "no_uncached_rate": "The bill implies no usable uncached rate, so the cost without a cache follows list prices.",
    "uncovered_tokens": "Tokens that the bill does not cover are left out.",
    "unpriced": "{count} tokens have no price and are not in the cost.",
    "unpriced_in_allocation": "{count} tokens have no price and play no part in dividing it.",
    # The pairs of `reconciliation`, each with the reasons that it may have
    "counters_vs_rows": "The sessions' own counters, less their rows outside the period, against the rows stored. "
    "Counters are reset by compaction, so rows are what is counted.",
    "rows_vs_messages": "Rows stored against distinct messages. The gap is copies from compaction and branching, "
    "summaries and bookkeeping rows.",
    "tokens_vs_logged": "All tokens against those dated call by call. The gap comes from counters, and its days are "
    "apportioned.",
    "tokens_vs_pinned": "All tokens against those fixed by the cutoff. The gap is a share of counters that kept "
    "growing, and may differ in a later collection.",
    "bill_days_vs_categories": "The bill's days against the categories that break them down.",
    "category_cut": "A category covers days outside the period, and is cut to it evenly.",
    "rounding": "Rounding leaves cents; more is a missing row or a slip.",
    "billed_vs_estimated": "The bill for usage against the same provider's tokens on the billed days, at list prices.",
    "other_currency": "Estimates are in USD, so they cannot be compared.",
    "no_priced_call": "No priced call is known to belong to this bill.",
    "unpriced_left_out": "{count} tokens have no price and are left out.",
    "discounts_or_unrecorded": "Discounts lower a bill; calls that the agent does not record raise it.",
    "active_days_vs_billed": "Days with agent activity against those of them on which all of it has a bill.",
    "unbilled_days": "No bill for {names}.",
    "many_unbilled_days": "No bill for {names} and later days.",
    "commits_now_vs_cutoff": "Commits of the period that HEAD reaches now against those that it reached at the "
    "cutoff. The gap was merged later and is not counted.",
    "shallow_clone": "A clone is shallow, so older commits are missing from both.",
    "skipped_records": "Malformed records, which are in no figure. The manifest gives the reasons.",
}


def in_words(codes: str, **values: object) -> str:
    """`codes` are separated by spaces. The views have a macro of this name, which gives the English."""
    return " ".join(say(REASONS[code], **values) for code in codes.split())
