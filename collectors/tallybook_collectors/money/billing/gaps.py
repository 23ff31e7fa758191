"""The reasons for which a bill's lines are in no figure."""

BLANK_COST = "bill line with a blank cost"
EARLIER, LATER = "charge before the period", "charge after the cutoff"
"""No fault of the bill's, so a snapshot counts these as left out, and not as skipped."""
