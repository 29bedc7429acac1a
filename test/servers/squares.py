"""A FastMCP server whose process pool needs a Unix socket."""

import multiprocessing

from fastmcp import FastMCP

server = FastMCP("squares")


@server.tool
def squares(numbers: list[int]) -> list[int]:
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        return pool.starmap(pow, [(n, 2) for n in numbers])


if __name__ == "__main__":
    server.run(show_banner=False)
