"""What its users can set or type."""

from tallybook_collectors.common.controls import Controls

CONTROLS = Controls(compact="/compact", new_session="/new", instructions_file="AGENTS.md")
