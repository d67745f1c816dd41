"""The network between one client and the broker, where a scenario delays or cuts it, or stops the broker."""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit

from .servers import LOOPBACK

DEFAULT_PORTS = {"amqp": 5672, "redis": 6379}


class Relay:
    def __init__(self, url: str, delay: float) -> None:
        self._broker = urlsplit(url)
        self._delay = delay
        self._port = 0
        self._refusals = 0  # A cut and an outage can overlap.
        self._links: set[asyncio.Task[None]] = set()
        self._server: asyncio.Server | None = None

    async def open(self) -> str:
        """The address that leads through the relay."""
        self._server = await asyncio.start_server(self._accept, LOOPBACK, self._port)
        self._port = self._server.sockets[0].getsockname()[1]
        login, at, _ = self._broker.netloc.rpartition("@")
        return self._broker._replace(netloc=f"{login}{at}{LOOPBACK}:{self._port}").geturl()

    def refuse(self) -> None:
        """Nothing listens until `admit`, as on the port of a broker that is down."""
        self._refusals += 1
        if self._server is not None:
            self._server.close()

    async def admit(self) -> None:
        self._refusals -= 1
        if self._refusals == 0:
            await self.open()

    def cut(self) -> None:
        """Drops every connection with what is under way on it."""
        for link in self._links:
            link.cancel()

    def close(self) -> None:
        self.refuse()
        self.cut()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        link = asyncio.create_task(self._link(reader, writer))
        self._links.add(link)
        link.add_done_callback(self._links.discard)
        link.add_done_callback(lambda _: writer.transport.abort())

    async def _link(self, from_worker: asyncio.StreamReader, to_worker: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            port = self._broker.port or DEFAULT_PORTS[self._broker.scheme]
            from_broker, to_broker = await asyncio.open_connection(self._broker.hostname, port)
            try:
                await asyncio.gather(self._carry(from_worker, to_broker), self._carry(from_broker, to_worker))
            finally:
                to_broker.transport.abort()

    async def _carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """One direction. The end of the stream takes as long as its bytes."""
        loop = asyncio.get_running_loop()
        under_way: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

        async def take() -> None:
            with suppress(OSError):
                while data := await reader.read(1 << 16):
                    under_way.put_nowait((loop.time() + self._delay, data))
            under_way.put_nowait((loop.time() + self._delay, b""))

        taking = asyncio.create_task(take())
        try:
            while True:
                due, data = await under_way.get()
                await asyncio.sleep(due - loop.time())
                if not data or writer.is_closing():
                    writer.close()
                    return
                writer.write(data)
        finally:
            taking.cancel()
