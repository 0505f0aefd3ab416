"""A relay on loopback between the browser and the daemon, which can stall as a network does."""

import asyncio
import contextlib
import threading


class Relay:
    def __init__(self, upstream_port):
        self.upstream_port = upstream_port
        self.flowing = asyncio.Event()
        self.flowing.set()
        self.pumps = set()
        self.loop = asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()
        self.server = asyncio.run_coroutine_threadsafe(asyncio.start_server(self.join, "127.0.0.1", 0), self.loop).result()
        self.port = self.server.sockets[0].getsockname()[1]

    async def pump(self, reader, writer):
        self.pumps.add(asyncio.current_task())
        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.CancelledError):
            while (data := await reader.read(1 << 16)) and await self.flowing.wait():
                writer.write(data)

    async def join(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.upstream_port)
            await asyncio.gather(self.pump(reader, far_writer), self.pump(far_reader, writer))

    def do(self, action):
        async def act():
            action()

        asyncio.run_coroutine_threadsafe(act(), self.loop).result()

    def stall(self):
        self.do(self.flowing.clear)

    def lose_what_waits(self):
        self.do(lambda: [pump.cancel() for pump in self.pumps])

    def flow(self):
        self.do(self.flowing.set)

    def close(self):
        self.do(self.server.close)
        self.lose_what_waits()
