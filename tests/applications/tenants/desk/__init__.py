from flask import Flask, abort, request
from sqlalchemy import create_engine, delete, select
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

app = Flask(__name__)
engine = create_engine("sqlite://")
session = Session(engine)


class Base(DeclarativeBase):
    pass


class Team(Base):
    __tablename__ = "teams"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    password: Mapped[str]
    motto: Mapped[str]
    # Nothing says that it is unique.
    key: Mapped[str] = mapped_column(default="k" * 32)


class Ticket(Base):
    __tablename__ = "tickets"
    id: Mapped[int] = mapped_column(primary_key=True)
    # The schema declares no reference.
    team_id: Mapped[int]

    class Finder:
        @staticmethod
        def of(team, number):
            return session.scalar(select(Ticket).filter_by(id=number, team_id=team.id))


def current_team():
    given = request.authorization or abort(401)
    team = session.scalar(select(Team).filter_by(name=given.username))
    if team is None or given.password != team.password:
        abort(401)
    return team


@app.get("/team")
def show_team():
    return {"motto": current_team().motto}


@app.get("/tickets/<int:number>")
def show_ticket(number):
    ticket = Ticket.Finder.of(current_team(), number) or abort(404)
    return {"id": ticket.id}


@app.delete("/keys/<key>/tickets/<int:number>")
def close(key, number):
    team = session.scalars(select(Team).filter_by(key=key)).one()
    mine = (Ticket.team_id == team.id) & (Ticket.id >= number)
    session.execute(delete(Ticket).where(mine))
    session.commit()
    return {}


@app.delete("/tickets")
def clear():
    session.execute(delete(Ticket).where(Ticket.team_id == current_team().id))
    session.commit()
    return {}
