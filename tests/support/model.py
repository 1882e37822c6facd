"""A scripted OpenAI-compatible provider: a real HTTP server on loopback."""

import json
import threading
import uuid
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 100, "completion_tokens": 10}


def call(tool, **arguments):
    return raw_call(tool, json.dumps(arguments))


def raw_call(tool, arguments):
    return {
        "id": f"call_{uuid.uuid4().hex[:8]}",
        "type": "function",
        "function": {"name": tool, "arguments": arguments},
    }


@dataclass
class Raw:
    """A reply that is sent exactly as given."""

    body: str | Iterable[str]
    """Pieces are sent as they are made, and then the connection is closed."""
    status: int = 200
    content_type: str = "application/json"
    retry_after: str | None = None


def sse(*chunks):
    lines = (chunk if isinstance(chunk, str) else f"data: {json.dumps(chunk)}" for chunk in chunks)
    return Raw("".join(f"{line}\n\n" for line in lines), content_type="text/event-stream")


class ScriptedModel:
    """A step is an answer, a call, a list of calls, a Raw reply, or a function of the request that gives one."""

    def __init__(self):
        self.requests = defaultdict(list)
        self.scripts = {}
        self.fallback = lambda request: "no script"
        self.authorizations = set()
        self.listing, self.listed = None, 0
        self.labels, self.labelled = {}, []
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def script(self, *steps, task=None):
        """Returns the task that plays these steps, one for each answer so far, and then "done"."""
        task = task or f"task {uuid.uuid4().hex[:12]}"
        self.scripts[task] = steps
        return task

    def results(self, task):
        """What the tools returned, as the model last saw it."""
        return [message["content"] for message in self.requests[task][-1]["messages"] if message["role"] == "tool"]

    def reply(self, request):
        messages = request["messages"]
        start = max(index for index, message in enumerate(messages) if message["role"] == "user")
        task = messages[start]["content"]
        task = task if isinstance(task, str) else task[0]["text"]
        if messages[0]["content"] and "Label the operator's message" in messages[0]["content"]:
            self.labelled.append(request)
            return self.completion(request, json.dumps({"label": self.labels.get(task, "needs_tools")}))
        self.requests[task].append(request)
        asked = [each["id"] for message in messages for each in message.get("tool_calls", ())]
        if asked != [message["tool_call_id"] for message in messages if message["role"] == "tool"]:
            return Raw('{"error": {"message": "a call and its result do not match"}}', 400)
        steps = self.scripts.get(task)
        turn = sum(message["role"] == "assistant" for message in messages[start:])
        step = self.fallback if steps is None else steps[turn] if turn < len(steps) else "done"
        step = step(request) if callable(step) else step
        return step if isinstance(step, Raw) else self.completion(request, step)

    @staticmethod
    def completion(request, step):
        calls = [step] if isinstance(step, dict) else [] if isinstance(step, str) else step
        text, finish = (None, "tool_calls") if calls else (step, "stop")
        if not request.get("stream"):
            choice = {"message": {"role": "assistant", "content": text, "tool_calls": calls}, "finish_reason": finish}
            return Raw(json.dumps({"model": request["model"], "choices": [{"index": 0, **choice}], "usage": USAGE}))
        deltas = [{"content": text[:2]}, {"content": text[2:]}] if text else []
        for index, each in enumerate(calls):
            name, arguments = each["function"]["name"], each["function"]["arguments"]
            deltas.append(
                {"tool_calls": [{**each, "index": index, "function": {"name": name, "arguments": arguments[:3]}}]}
            )
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": arguments[3:]}}]})
        chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
        return sse(
            *chunks,
            {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
            {"choices": [], "usage": USAGE},
            "data: [DONE]",
        )


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        """Clients are killed on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.server.model.authorizations.add(self.headers["Authorization"])
        self._send(self.server.model.reply(json.loads(self.rfile.read(int(self.headers["Content-Length"])))))

    def do_GET(self):
        model = self.server.model
        model.listed += 1
        self._send(Raw("", 404) if model.listing is None else Raw(json.dumps({"data": model.listing})))

    def _send(self, reply):
        whole = isinstance(reply.body, str)
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.content_type)
        self.send_header(*(("Content-Length", len(reply.body.encode())) if whole else ("Connection", "close")))
        if reply.retry_after:
            self.send_header("Retry-After", reply.retry_after)
        self.end_headers()
        for piece in [reply.body] if whole else reply.body:
            self.wfile.write(piece.encode())

    def log_message(self, *_):
        pass
