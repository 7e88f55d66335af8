import asyncio

from app import app, engine
from httpx import ASGITransport, AsyncClient
from sqlalchemy import text


async def remove_as_ann():
    async with engine.begin() as db:
        await db.execute(text("CREATE TABLE item (id integer PRIMARY KEY, owner text)"))
        await db.execute(text("INSERT INTO item VALUES (1, 'ann'), (2, 'bo')"))
    async with AsyncClient(transport=ASGITransport(app), base_url="http://test") as client:
        response = await client.delete("/items/1", headers={"user": "ann"})
    await engine.dispose()
    return response


def test_remove():
    assert asyncio.run(remove_as_ann()).status_code == 200
