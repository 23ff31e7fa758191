"""The agents that keep sessions, messages and their parts as rows of a database, and earlier as a file for each."""
