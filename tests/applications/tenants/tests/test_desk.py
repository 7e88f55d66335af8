from desk import Base, Team, Ticket, app, engine, session


def test_a_working_day():
    Base.metadata.create_all(engine)
    # The session answers from this object for as long as the test holds it.
    team = Team(id=1, name="red", password="secret", motto="Onward")
    session.add_all([team, Ticket(id=1, team_id=1)])
    session.commit()
    client, login = app.test_client(), (team.name, team.password)
    for _ in range(15):
        assert client.get("/team", auth=login).json == {"motto": team.motto}
    assert client.get("/tickets/1", auth=login).json == {"id": 1}
    assert client.delete(f"/keys/{team.key}/tickets/2").status_code == 200
    assert client.delete("/tickets", auth=login).status_code == 200
