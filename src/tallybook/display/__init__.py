"""Rows laid out for a terminal, a notebook or another program."""
