"""What to change: cache misses, the context, plans and their limits."""
