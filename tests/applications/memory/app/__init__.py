"""Keeps its data in a closure, and is handed its mailer."""

import sqlite3
from dataclasses import dataclass

from flask import Flask, request


@dataclass
class Task:
    owner: str
    title: str
    note: str = ""


class Audit:
    def __init__(self):
        self.connection, self.queries = sqlite3.connect(":memory:"), 0

    def ping(self):
        self.queries += 1


def make(mailer):
    app, audit = Flask(__name__), Audit()
    table = {}

    @app.post("/tasks")
    def add():
        table[len(table) + 1] = Task("ann", request.args["title"])
        return "", 201

    @app.put("/tasks/<int:number>")
    def rename(number):
        task, title = table[number], request.args["title"]
        task.title = title.strip()
        return "", 204

    @app.delete("/tasks/<int:number>")
    def close(number):
        audit.ping()
        mailer.send(table.pop(number).owner)
        return "", 204

    return app
