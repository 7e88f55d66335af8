from app import make


class Outbox:
    def __init__(self):
        self._sent = []

    def send(self, address):
        self._sent.append(address)


def test_a_task_is_added_renamed_and_closed():
    client = make(Outbox()).test_client()
    assert client.post("/tasks?title=a").status_code == 201
    assert client.put("/tasks/1?title=b").status_code == 204
    assert client.delete("/tasks/1").status_code == 204
