import nats
import pytest

from tests.support.stack import Stack
from wakeline.bus import Bus, Wire
from wakeline.log import Log
from wakeline.redaction import Redactor
from wakeline.tasks import Tasks


@pytest.fixture
def server(tmp_path):
    with Stack(tmp_path) as stack:
        stack.process = stack.nats()
        yield stack


@pytest.fixture
async def bus(server):
    async def ignore(_):
        pass

    url, tasks = server.env["WAKELINE_NATS_URL"], Tasks()
    client = await nats.connect(url, max_reconnect_attempts=-1, reconnect_time_wait=0.02, error_cb=ignore)
    started = Bus(Wire(client), Redactor(["very-secret"]), tasks)
    await started.start()
    yield started
    await tasks.close()
    await client.close()


@pytest.fixture
async def log(bus):
    return await Log.open(bus.wire, Redactor(["very-secret"]))
