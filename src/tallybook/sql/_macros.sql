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
