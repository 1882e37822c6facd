"""Tokens and the supervision profile."""

from typing import Annotated

import typer

from wakeline.cli.commands.options import AsJson
from wakeline.cli.connect import READING, connect
from wakeline.cli.printing import say, say_json, show_table
from wakeline.client import path

app = typer.Typer()
tokens = typer.Typer(help="The team's tokens (admins only).", no_args_is_help=True)
app.add_typer(tokens, name="token")


@tokens.command()
def create(
    name: str,
    role: Annotated[str, typer.Option(help="viewer, operator or admin.")] = "operator",
    as_json: AsJson = False,
) -> None:
    """Print a new token. It is shown only this once."""
    with connect(READING) as client:
        created = client.post(path("tokens"), {"name": name, "role": role.lower()})
    say_json(created) if as_json else say(created["token"])


@tokens.command("list")
def list_tokens(as_json: AsJson = False) -> None:
    """List names and roles."""
    with connect(READING) as client:
        listed = client.get(path("tokens"))
    columns = ["name", "role", "created_at", "revoked"]
    say_json(listed) if as_json else show_table(columns, ([token[column] for column in columns] for token in listed))


@tokens.command()
def revoke(name: str, as_json: AsJson = False) -> None:
    """Revoke a token for good."""
    with connect(READING) as client:
        revoked = client.post(path("tokens", name, "revoke"))
    say_json(revoked) if as_json else say(f"Revoked {revoked['name']}.")


@app.command()
def supervision(
    profile: Annotated[str | None, typer.Argument(help="standard, human_gated or reviewed_autonomy.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show the supervision profile, or change it (admins only)."""
    with connect(READING) as client:
        route = path("supervision")
        current = client.post(route, {"supervision": profile.lower()}) if profile else client.get(route)
    say_json(current) if as_json else say(current["supervision"])
