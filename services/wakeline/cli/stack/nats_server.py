"""Find a nats-server that is new enough, and configure it to lose nothing."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from wakeline.errors import Problem
from wakeline.log.store import MIN_SERVER_VERSION
from wakeline.places import cache_folder

_DEBIAN_RELEASE = "trixie"
_DEBIAN_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
_INSTALL = {
    "darwin": "brew install nats-server",
    "debian": "sudo apt install nats-server (Debian 13 or newer)",
    "fedora": "sudo dnf install nats-server",
    "alpine": "sudo apk add nats-server",
}
_INSTALL_ANYWHERE = "go install github.com/nats-io/nats-server/v2@latest"


def find() -> Path:
    cached = cache_folder() / "nats-server"
    for candidate in (shutil.which("nats-server"), shutil.which("nats-server", path="/usr/sbin"), cached):
        if candidate and _new_enough(Path(candidate)):
            return Path(candidate)
    try:
        _unpack_debians(cached)
        if _new_enough(cached):
            return cached
        why = "Debian's build does not run here"
    except subprocess.CalledProcessError as error:
        why = f"{error.cmd[0]} failed: {error.stderr.strip()[-300:]}"
    except (OSError, LookupError) as error:
        why = str(error)
    needed = ".".join(map(str, MIN_SERVER_VERSION))
    raise Problem(
        f"nats-server {needed} or newer is not on PATH, and Debian's package could not be used ({why}).\n"
        f"Install it with: {_install_command()}"
    )


def config(store: Path, port: int, password: str) -> str:
    """JSON, which is also valid as NATS's own format."""
    return json.dumps(
        {
            "listen": f"127.0.0.1:{port}",
            "authorization": {"user": "wakeline", "password": password, "timeout": 10},
            # A paused service is dropped within seconds, so that it stops being handed its share of the requests.
            "ping_interval": "1s",
            "ping_max": 3,
            # The default size limit is a share of the free disk, and so shrinks below the store as the disk fills.
            "jetstream": {"store_dir": str(store), "sync_interval": "always", "max_file_store": 1 << 60},
        },
        ensure_ascii=False,
        indent=2,
    )


def _new_enough(program: Path) -> bool:
    try:
        printed = subprocess.run([program, "--version"], capture_output=True, text=True, check=True, timeout=20).stdout
    except (OSError, subprocess.SubprocessError):
        return False
    version = re.search(r"(\d+)\.(\d+)\.(\d+)", printed)
    return version is not None and tuple(map(int, version.groups())) >= MIN_SERVER_VERSION


def _unpack_debians(target: Path) -> None:
    """Needs no root: apt works on private lists, and checks the package against the stock keyring."""
    if not (shutil.which("apt-get") and _DEBIAN_KEYRING.exists()):
        raise LookupError("this is not Debian")
    listed = _run("apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)")
    sources = (line.partition(" ") for line in listed.splitlines())
    mirror = next((uri for release, _, uri in sources if release in (_os_release("VERSION_CODENAME"), "stable")), None)
    if mirror is None:
        raise LookupError("apt's sources name no Debian mirror")
    print("Fetching nats-server from Debian into", target.parent, file=sys.stderr)
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as name:
        work = Path(name)
        (work / "lists/partial").mkdir(parents=True)
        (work / "sources.list").write_text(f"deb [signed-by={_DEBIAN_KEYRING}] {mirror} {_DEBIAN_RELEASE} main\n")
        options = {
            "Dir::Etc::SourceList": work / "sources.list",
            "Dir::Etc::SourceParts": "-",
            "Dir::State::Lists": work / "lists",
            "Dir::Cache": work,
            "Acquire::Languages": "none",
        }
        apt = ["apt-get", *(f"-o{key}={value}" for key, value in options.items())]
        _run(*apt, "update", cwd=work)
        _run(*apt, "download", "nats-server", cwd=work)
        [package] = work.glob("nats-server*.deb")
        _run("dpkg", "-x", str(package), str(work / "files"))
        (work / "files/usr/sbin/nats-server").replace(target)


def _run(*command: str, cwd: Path | None = None) -> str:
    environment = os.environ | {"LC_ALL": "C"}
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=True).stdout


def _os_release(field: str) -> str:
    try:
        return platform.freedesktop_os_release().get(field, "")
    except OSError:
        return ""


def _install_command() -> str:
    return _INSTALL.get(_os_release("ID") or sys.platform, _INSTALL_ANYWHERE)


if __name__ == "__main__":
    try:
        print(find())
    except Problem as error:
        sys.exit(str(error))
