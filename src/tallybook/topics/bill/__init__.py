"""Why the bill is not the estimate."""
