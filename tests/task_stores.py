"""A synthetic task, as the editor extensions of Cline and Kilo stored one."""

import json

from agent_stores import SONNET, START


def text(words):
    return {"type": "text", "text": words}


class Task:
    """With `model`, it is Kilo's: its turns have times, and name the model."""

    def __init__(self, home, key="task-1", model=None, start=START):
        self.home, self.folder, self.model, self.now = home, home / "tasks" / key, model, int(start * 1000)
        self.shown, self.sent, self.files = [], [], {}
        self.say("text" if model else "task", "Go on.")

    def say(self, what, words="", kind="say", **fields):
        self.now += 1000
        entry = {"ts": self.now, "type": kind, kind: what, "text": words if isinstance(words, str) else compact(words)}
        self.shown.append(entry | ({} if self.model else {"conversationHistoryIndex": len(self.sent) - 1}) | fields)
        return self

    def call(self, *reply, given=(), provider="anthropic", **request):
        used = {"tokensIn": 100, "tokensOut": 10, "cacheReads": 1000, "cacheWrites": 0} | request
        route = {"modelInfo": {"providerId": provider, "modelId": SONNET}} if provider and not self.model else {}
        self.say("api_req_started", used, **route)
        named = f"\n<model>{self.model}</model>" if self.model else ""
        details = f"<environment_details>{named}\n# Current Working Directory (/code/shop) Files\na.py"
        for delay, role, content in ((5, "user", [*given, text(details)]), (500, "assistant", reply or "Done.")):
            self.sent.append({"role": role, "content": content} | ({"ts": self.now + delay} if self.model else {}))
        return self

    def write(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        for name, content in ({"ui_messages": self.shown, "api_conversation_history": self.sent} | self.files).items():
            (self.folder / f"{name}.json").write_text(compact(content))
        return self.home


def compact(value):
    return json.dumps(value, separators=(",", ":"))
