"""The recipes in the docs, run as they are written against servers on loopback."""

import json
import os
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count
from pathlib import Path

from conftest import ROOT
from stores import totals, values
from telemetry import stored_text


def recipe(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs/sources" / page).read_text(encoding="utf-8"), re.DOTALL)[0]


@contextmanager
def serving(handler):
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.server_port
        server.shutdown()


class StandIn(BaseHTTPRequestHandler):
    """`good` answers rightly from its cache. `poor` is cut off, or its gateway times out."""

    numbers = count()

    def do_POST(self):
        model, number = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["model"], next(self.numbers)
        is_good = model == "good"
        message = {"role": "assistant", "content": "The kettle is blue." if is_good else "The kettle is"}
        usage = {"prompt_tokens": 9000, "completion_tokens": 20 if is_good else 250}
        usage["prompt_tokens_details"] = {"cached_tokens": 8000 * is_good}
        choice = {"index": 0, "message": message, "finish_reason": "stop" if is_good else "length"}
        body = json.dumps({"id": f"reply-{number}", "model": model, "choices": [choice], "usage": usage}).encode()
        self.send_response(504 if not is_good and number % 5 == 0 else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def test_the_real_sdk_writes_what_is_collected(snap, tmp_path):
    with serving(StandIn) as port:
        variables = {
            name: value for name, value in os.environ.items() if not re.match("OTEL_|OPENAI_|(?i:.*_proxy)", name)
        }
        variables |= {"OPENAI_BASE_URL": f"http://127.0.0.1:{port}/v1", "OPENAI_API_KEY": "none"}
        variables["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "SPAN_ONLY"
        subprocess.run([sys.executable, "-c", recipe("opentelemetry.md"), "good", "poor"], env=variables, check=True)
    book = snap("2100-01-01", otel=tmp_path / "traces")
    figures = "trial, runs, score, failed_runs, cut_runs, max_output_tokens, round(cached_input_share, 2)"
    assert values(book, f"select {figures} from trials") == [
        ("good", 10, 1, 0, 0, 250, 0.89),
        ("poor", 10, 0, 2, 8, 250, 0),
    ]
    assert totals(book, "input_tokens") == 18 * 9000 and not book.manifest.skipped
    assert values(book, "select model, status from cache_health") == [("poor", "no reads"), ("good", "working")]
    assert "kettle" in Path("traces/spans.jsonl").read_text() and "kettle" not in stored_text(book)


def test_the_receiver_saves_honchos_events(honcho, snap):
    names = {"__name__": "recipe"}
    exec(recipe("honcho.md"), names)
    honcho.query(10, "run", 2)
    first, *others = honcho.files["events"]
    with serving(names["Save"]) as port:
        for body in (first, others):
            connection = HTTPConnection("127.0.0.1", port)
            connection.request("POST", "/", json.dumps(body, indent=2))
            assert connection.getresponse().status == 204
    assert totals(snap(honcho=Path("cloudevents.jsonl")), "sessions, calls") == (1, 2)
