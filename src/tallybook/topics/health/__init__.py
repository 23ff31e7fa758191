"""Where the sessions went wrong."""
