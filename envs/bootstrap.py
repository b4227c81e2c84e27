"""Install micromamba from conda-forge into the folder given as the only argument."""

import asyncio
import sys

import rattler


async def install(prefix: str) -> None:
    """Solve for micromamba on this machine and install it."""
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], ["micromamba"], virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=False)


asyncio.run(install(sys.argv[1]))
