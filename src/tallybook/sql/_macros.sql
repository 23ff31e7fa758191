-- The date in a bill's own zone, which is an IANA name or an offset such as +08:00.
create macro day_in(zone, moment) as if(
    zone[1] in ('+', '-'),
    make_timestamp(epoch_us(moment)) + replace(zone, '+', '')::interval,
    timezone(zone, moment)
)::date;

-- Whether that is when the local day begins.
create macro is_local(moment, day) as local_day(moment) = day and local_day(moment - interval 1 microsecond) < day;

-- The same for a bill's "Claude Sonnet 4.5" as for an agent's "anthropic/claude-sonnet-4-5-20250929".
create macro model_key(name) as regexp_replace(
    regexp_replace(lower(name), '[ ._]+', '-', 'g'), '^.*/|[-@][0-9]{4}-?[0-9]{2}-?[0-9]{2}$', '', 'g'
);

create macro of_kind(kind, uncached, cached, written, produced) as case kind
    when 'uncached_input' then uncached
    when 'cached_input' then cached
    when 'cache_write' then written
    when 'output' then produced
    when 'all' then list_sum([uncached, cached, written, produced])
end;

-- An end of Wilson's 95% interval for a share of so many cases: the lower with side -1, the upper with 1.
create macro wilson(share, cases, side) as case when cases > 0 then least(1, greatest(0,
    (share + 1.920729 / cases + side * 1.959964 * sqrt((share * (1 - share) + 0.960365 / cases) / cases))
    / (1 + 3.841459 / cases)
)) end;

create macro hour_start(moment) as make_timestamptz(epoch_us(moment) - epoch_us(local_time(moment)) % 3600000000);

-- Whether a row of model_usage is one call at its own time. A logged call may have only its cache writes apportioned.
create macro is_one_call(basis, latency_ms) as basis = 'call' or latency_ms is not null;
