import asyncio

import aiohttp

from clearcrew import Journal
from clearcrew._viewer.server import ViewerServer


def test_the_link_for_a_browsers_command_line_holds_no_token_and_works_once():
    async def visit_twice():
        server, ready = ViewerServer(Journal()), asyncio.get_running_loop().create_future()
        serving = asyncio.create_task(server.serve(0, ready.set_result))
        link = server.single_use_link(await ready)
        async with aiohttp.ClientSession() as browser:
            statuses = [(await browser.get(link)).status for _ in range(2)]
        serving.cancel()
        return "token" in link, statuses

    assert asyncio.run(visit_twice()) == (False, [200, 403])
