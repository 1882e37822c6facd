"""Read what happened."""

from typing import Annotated

import typer

from wakeline.cli.commands.options import AsJson
from wakeline.cli.connect import QUERYING, READING, connect
from wakeline.cli.printing import say, say_json, show_result, show_step, show_table
from wakeline.client import path

app = typer.Typer()


@app.command()
def replay(id: Annotated[str, typer.Argument(help="An episode's id.")], as_json: AsJson = False) -> None:
    """Print an episode's trajectory, from the log alone."""
    with connect(READING, create=False) as client:
        trajectory = client.get(path("episodes", id, "trajectory"))
    if as_json:
        return say_json(trajectory)
    for step in trajectory["steps"]:
        show_step(step)
    return show_result(trajectory)


@app.command()
def sql(query: Annotated[str, typer.Argument(help="A SELECT; try SHOW TABLES.")], as_json: AsJson = False) -> None:
    """Run read-only SQL over the traces."""
    with connect(QUERYING, create=False) as client:
        result = client.post(path("query"), {"sql": query})
    say_json(result) if as_json else show_table(result["columns"], result["rows"])


@app.command()
def verify(as_json: AsJson = False) -> None:
    """Check every hash chain and artifact. Exits 0 only if the log is whole."""
    with connect(READING, create=False) as client:
        report = client.post(path("verify"))
    if as_json:
        say_json(report)
    else:
        counts = f"{report['commits']} commits in {report['aggregates']} chains, and {report['artifacts']} artifacts"
        say("\n".join([*report["problems"], f"The log is {'whole' if report['whole'] else 'DAMAGED'}: {counts}."]))
    raise typer.Exit(0 if report["whole"] else 1)
