-- One row per commit, with the session that made it where that can be told.
select
    repo,  -- The repository's folder name.
    sha,
    committed_at,  -- Committer time.
    session_id,  -- The session that made it; null if none can be told.
    evidence  -- `sha` (its id is in a tool's output) or `command` (one ran at that moment).
from stg_commit_links
semi join commits using (sha)
order by committed_at, sha
