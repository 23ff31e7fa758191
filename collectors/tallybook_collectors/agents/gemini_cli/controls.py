"""What its users can set or type."""

from tallybook_collectors.common.controls import Controls

CONTROLS = Controls(compact="/compress", new_session="/clear", list_servers="/mcp", instructions_file="GEMINI.md")
