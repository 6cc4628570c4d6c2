"""A real SMTP server on loopback."""

import asyncio
import email.policy

from aiosmtpd.controller import Controller

from tests.servers import allocate_port


class MailServer:
    """A context manager that records `messages`. `on_message` runs before the server acknowledges one."""

    def __init__(self, on_message=lambda: None, reply="250 OK"):
        self.messages, self._on_message, self._reply = [], on_message, reply
        self._controller = Controller(self, "127.0.0.1", allocate_port(), server_hostname="localhost")
        self.url = f"mailto://127.0.0.1:{self._controller.port}?from=rarebird@mail.test&to=hidden@mail.test"

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        await asyncio.to_thread(self._on_message)
        return self._reply
