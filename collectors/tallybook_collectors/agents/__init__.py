"""A package for each agent's store."""
