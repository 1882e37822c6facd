"""Regenerate the driver protocol's Python code and stubs: `python tools/generate_proto.py [OUTPUT_ROOT]`."""

import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def generate(output_root: Path) -> None:
    scripts = Path(sysconfig.get_path("scripts"))
    subprocess.run(
        [
            sys.executable,
            "-m",
            "grpc_tools.protoc",
            f"--proto_path={ROOT / 'proto'}",
            *(f"--plugin={scripts / plugin}" for plugin in ("protoc-gen-mypy", "protoc-gen-mypy_grpc")),
            *(f"--{kind}_out={output_root}" for kind in ("python", "grpc_python")),
            *(f"--{kind}_out=quiet:{output_root}" for kind in ("mypy", "mypy_grpc")),
            *map(str, sorted((ROOT / "proto").rglob("*.proto"))),
        ],
        check=True,
    )


if __name__ == "__main__":
    generate(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "libs")
