"""A local OpenAI-compatible chat endpoint whose answers a test controls."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class TeacherServer:
    """A context manager that serves `/v1/chat/completions`.

    `respond(question)` returns the reply's content, or an HTTP status. `requests` has each request's
    Authorization header and body, and `questions` each decoded user message.
    """

    def __init__(self, respond):
        self.respond, self.requests, self.questions = respond, [], []
        teacher = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["content-length"])))
                teacher.requests.append((self.headers["authorization"], body))
                teacher.questions.append(question := json.loads(body["messages"][-1]["content"]))
                reply = teacher.respond(question)
                completion = {"choices": [{"message": {"role": "assistant", "content": reply}}]}
                self.send_response(reply if isinstance(reply, int) else 200)
                self.send_header("content-type", "application/json")
                self.send_header("retry-after-ms", "1")
                self.end_headers()
                self.wfile.write(json.dumps(completion).encode())

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 64

        self._server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
