from typing import Annotated

from fastapi import FastAPI, Header, HTTPException
from sqlalchemy import text
from sqlalchemy.ext.asyncio import create_async_engine

engine = create_async_engine("postgresql+asyncpg://postgres@localhost/postgres")
app = FastAPI()


@app.delete("/items/{number}")
async def remove(number: int, user: Annotated[str, Header()]):
    values = {"id": number}
    async with engine.begin() as db:
        owner = await db.scalar(text("SELECT owner FROM item WHERE id = :id"), values)
        if owner != user:
            raise HTTPException(404)
        await db.execute(text("DELETE FROM item WHERE id = :id"), values)
