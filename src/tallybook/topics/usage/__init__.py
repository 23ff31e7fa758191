"""What was done and what it cost: days, agents, models, projects and the cache."""
