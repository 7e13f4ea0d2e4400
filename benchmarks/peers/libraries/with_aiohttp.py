"""The floor: the same calls with no library around them."""

import os

import aiohttp
from texts import MODEL

session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
URL = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
close = session.close


def chain(roles):
    async def run(text):
        for role in roles:
            messages = [{"role": "system", "content": role.instructions}, {"role": "user", "content": text}]
            async with session.post(URL, json={"model": MODEL, "messages": messages}) as response:
                text = (await response.json())["choices"][0]["message"]["content"]
        return text

    return run
