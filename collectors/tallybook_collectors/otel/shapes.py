"""OTLP in JSON, as far as it is read. Exporters write a 64-bit number as text or as a number."""

import re

from msgspec import Struct

from tallybook_collectors.transcripts.lines import Parser


class Shape(Struct, rename="camel", gc=False):
    pass


class Values(Shape):
    values: list["Value"] = []


class Value(Shape):
    string_value: str | None = None
    int_value: int | float | str | None = None
    double_value: float | str | None = None
    bool_value: bool | None = None
    array_value: Values | None = None

    def plain(self) -> object:
        """Of a list, the first item."""
        if self.array_value:
            return self.array_value.values[0].plain() if self.array_value.values else None
        for value in (self.string_value, self.int_value, self.double_value):
            if value is not None:
                return value
        return self.bool_value


class Attribute(Shape):
    key: str = ""
    value: Value | None = None


class Event(Shape):
    """A log record, or an event of a span."""

    name: str = ""
    event_name: str = ""
    time_unix_nano: int | float | str = 0
    observed_time_unix_nano: int | float | str = 0
    trace_id: str | None = None
    span_id: str | None = None
    attributes: list[Attribute] = []


class Status(Shape):
    code: int | str = 0
    message: str = ""


class RawSpan(Shape):
    trace_id: str = ""
    span_id: str = ""
    parent_span_id: str | None = None
    flags: int = 0
    name: str = ""
    start_time_unix_nano: int | float | str = 0
    end_time_unix_nano: int | float | str = 0
    attributes: list[Attribute] = []
    events: list[Event] = []
    status: Status | None = None


class Scope(Shape):
    name: str = ""
    version: str = ""


class Scoped(Shape):
    scope: Scope | None = None
    spans: list[RawSpan] = []
    log_records: list[Event] = []


class Resource(Shape):
    attributes: list[Attribute] = []


class Resourced(Shape):
    resource: Resource | None = None
    scope_spans: list[Scoped] = []
    scope_logs: list[Scoped] = []


class Export(Shape):
    resource_spans: list[Resourced] = []
    resource_logs: list[Resourced] = []


OPENING = re.compile(rb'\{\s*"resource(Spans|Logs|Metrics)"')
EXPORTS = Parser(Export, essential=r"(\.resource\w+|\.scope[A-Z]\w+|\.spans|\.logRecords)(\[\d+\])?$", opening=OPENING)
