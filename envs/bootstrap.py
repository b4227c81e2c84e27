"""Install micromamba from conda-forge: ``bootstrap.py FOLDER VERSION``."""

import asyncio
import sys

import rattler


async def install(prefix: str, version: str) -> None:
    """Solve for micromamba on this machine and install it."""
    machine = rattler.VirtualPackage.detect()
    wanted = [f"micromamba=={version}"]
    records = await rattler.solve(["conda-forge"], wanted, virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=False)


asyncio.run(install(*sys.argv[1:]))
