-- One row per tool call that handed work to another agent, whose own session may not be recorded or linked.
select session_id, occurred_at
from all_tool_calls
where lower(tool) in ('task', 'agent', 'delegate_task', 'spawn_agent') and failed is not true
