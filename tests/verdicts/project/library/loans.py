"""Loans in a database. No call of these can be made again, since a connection cannot be copied."""

import functools


def members_only(action):
    @functools.wraps(action)
    def guarded(db, member, *rest):
        if not db.execute("select 1 from member where id = ?", (member,)).fetchone():
            raise PermissionError("not a member")
        return action(db, member, *rest)

    return guarded


@members_only
def borrow(db, member, book):
    db.execute("insert into loan values (?, ?)", (member, book))


def give_back(db, member, book):
    (holder,) = db.execute("select member from loan where book = ?", (book,)).fetchone()
    if holder != member:
        raise PermissionError("not your loan")
    db.execute("delete from loan where book = ?", (book,))


def books_of(db, member):
    rows = db.execute("select book from loan where member = ?", (member,))
    return [row[0] for row in rows]


def count(db):
    return len(db.execute("select * from loan").fetchall())
