-- One row per commit, with the session that made it where that can be told.
select repo, sha, committed_at, session_id, evidence
from stg_commit_links
where is_counted
order by committed_at, sha
