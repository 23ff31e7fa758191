"""Small synthetic sessions of pi and OpenClaw, entry by entry."""

from itertools import count

from agent_stores import SONNET, START, stamp, uuid7, write_lines

USED = {"input": 100, "cacheRead": 1000, "cacheWrite": 0, "output": 10}
_numbers = count()


class Entries:
    """Each comes a second after the last. `name` is the file's place in `home`."""

    def __init__(self, home, start=0, name="sessions/--code-shop--/2026-09-14T10-00-00-000Z_{}.jsonl", **header):
        self.home, self.now, self.id, self.leaf, self.name = home, start, uuid7(start), None, name
        self.path = home / name.format(self.id)
        self.lines = [{"type": "session", "id": self.id, "timestamp": stamp(start), "cwd": "/code/shop"} | header]

    def entry(self, kind, /, **fields):
        self.now += 1
        base = {"type": kind, "id": f"{next(_numbers):08x}", "parentId": self.leaf, "timestamp": stamp(self.now)}
        self.lines.append(base | fields)
        self.leaf = self.lines[-1]["id"]
        return self

    def message(self, role, **fields):
        return self.entry("message", message={"role": role, "timestamp": int((START + self.now) * 1000)} | fields)

    def prompt(self, text="Go on.", **fields):
        return self.message("user", content=[{"type": "text", "text": text}], **fields)

    def reply(self, tool=None, arguments=(), **fields):
        call = {"type": "toolCall", "id": "call_0", "name": tool, "arguments": dict(arguments)}
        base = {"provider": "anthropic", "model": SONNET, "usage": USED, "responseId": f"msg_{next(_numbers)}"}
        return self.message("assistant", **base | {"content": [call] if tool else "Done."} | fields)

    def result(self, **fields):
        return self.message("toolResult", toolCallId="call_0", content=[{"type": "text", "text": "Fine."}], **fields)

    def turn(self, **reply):
        return self.prompt().reply(**reply)

    def fork(self, origin=None):
        """The history is copied with its ids and times."""
        fork = Entries(self.home, self.now + 100, self.name, parentSession=origin or str(self.path))
        fork.lines += self.lines[1:]
        return fork

    def write(self):
        write_lines(self.path, self.lines)
        return self.home
