"""The first things that a reader asks: what was spent, on what and by whom, and what needs attention."""
