"""Words, numbers, times and zones, which every other floor uses."""
