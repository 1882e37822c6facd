"""The emergency stop, its reset, and the robots' state."""

from typing import Annotated

import typer

from wakeline.cli.commands.options import AsJson
from wakeline.cli.connect import connect, existing
from wakeline.cli.printing import Json, say, say_json, show_table
from wakeline.client import path
from wakeline.errors import Unavailable

app = typer.Typer()

Robot = Annotated[str | None, typer.Argument(help="One robot; by default, everything.")]
_ROBOTS_ONLY = ("gateway", "robots", "sim")


@app.command()
def stop(robot: Robot = None, as_json: AsJson = False) -> None:
    """The emergency stop. It latches until an admin resets it, and it is no substitute for a hardware stop."""
    client = existing(patience_s=0, timeout_s=10)
    if client is None:
        raise Unavailable(
            "no Wakeline is running on this data folder, so nothing was stopped; set WAKELINE_URL for another"
        )
    with client:
        stopped = client.post(path("robots", robot, "stop") if robot else path("stop"))
    say_json(stopped) if as_json else say(f"Halted and latched ({stopped['stop_id']}): {', '.join(stopped['halted'])}")


@app.command()
def reset(
    robot: Robot = None,
    stop_id: Annotated[str | None, typer.Option(help="Clear only this stop; refuse if a newer one is latched.")] = None,
    as_json: AsJson = False,
) -> None:
    """Clear the emergency stop (admins only)."""
    with connect(_ROBOTS_ONLY) as client:
        client.patience_s = 0  # A reset that got through only later could clear a stop that its admin never saw.
        answer = client.post(path("robots", robot, "reset") if robot else path("reset"), {"stop_id": stop_id})
    say_json(answer) if as_json else _show([answer] if robot else answer)


@app.command()
def robots(as_json: AsJson = False) -> None:
    """List the robots, who holds them and whether they are stopped."""
    with connect(_ROBOTS_ONLY) as client:
        listed = client.get(path("robots"))
    say_json(listed) if as_json else _show(listed)


def _show(robots: list[Json]) -> None:
    columns = ["id", "simulated", "reachable", "holder", "queue", "stop_id"]
    show_table(columns, ([robot[column] for column in columns] for robot in robots))
