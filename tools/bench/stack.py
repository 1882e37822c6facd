"""`wakeline up` with default durability and every follower on, in front of the stub model."""

import asyncio
import os
import secrets
import shutil
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp
import orjson
import psutil
import servers

PORT = 21470
SETTINGS = f"""
providers = [{{ name = "stub", base_url = "{servers.STUB_URL}", stream = false }}]
models = [
    {{ id = "stub-10", provider = "stub" }},
    {{ id = "stub-100", provider = "stub" }},
    {{ id = "stub-4000", provider = "stub" }},
    {{ id = "gpt-4o-mini", provider = "stub", input_price = 0.15, output_price = 0.6 }},
]
spend.daily_unpriced_tokens = 1_000_000_000
tools.files = ["lookup.py"]
sim.realtime = true
"""


@dataclass(frozen=True)
class Stack:
    session: aiohttp.ClientSession
    process: psutil.Process
    data: Path
    token: str

    async def call(self, method: str, path: str, body: object = None) -> Any:
        headers = {"Idempotency-Key": uuid.uuid4().hex, "Content-Type": "application/json"}
        async with self.session.request(method, path, data=orjson.dumps(body or {}), headers=headers) as response:
            return orjson.loads(await response.read())

    async def episode(self, rounds: int) -> None:
        body = {
            "task": uuid.uuid4().hex,
            "model": f"stub-{rounds}",
            "tools": ["lookup"],
            "budget": {"tool_calls": rounds},
        }
        episode = await self.call("POST", "/v1/episodes?wait=120", body)
        if (episode["answer"], [call["status"] for call in episode["calls"]]) != ("done", ["ok"] * rounds):
            raise RuntimeError(f"bad episode: {episode}")

    def log_bytes(self) -> int:
        blocks = self.data.glob("nats/**/streams/*/msgs/*.blk")
        return sum(block.stat().st_size for block in blocks if block.parents[1].name.startswith(("LOG", "ARTIFACT")))


@asynccontextmanager
async def wakeline() -> AsyncIterator[Stack]:
    with servers.scratch() as folder:
        shutil.copy(Path(__file__).with_name("lookup.py"), folder)
        (folder / "wakeline.toml").write_text(SETTINGS)
        token = secrets.token_hex(16)
        env = {name: value for name, value in os.environ.items() if not name.startswith("WAKELINE_")} | {
            "WAKELINE_DATA": str(folder / "data"),
            "WAKELINE_CONFIG": str(folder / "wakeline.toml"),
            "WAKELINE_TOKEN": token,
        }
        with servers.server([os.environ["WAKELINE_BIN"], "up", "--port", str(PORT)], PORT, env=env) as process:
            async with aiohttp.ClientSession(
                f"http://{servers.HOST}:{PORT}",
                headers={"Authorization": f"Bearer {token}"},
                connector=aiohttp.TCPConnector(limit=0),
                raise_for_status=True,
            ) as session:
                while not (await session.get("/readyz", raise_for_status=False)).ok:
                    await asyncio.sleep(0.05)
                yield Stack(session, process, folder / "data", token)
