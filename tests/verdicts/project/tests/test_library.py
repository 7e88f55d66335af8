import sqlite3
import unittest

from library import fines, loans


class Library(unittest.TestCase):
    def setUp(self):
        self.db = sqlite3.connect(":memory:")
        self.addCleanup(self.db.close)
        self.db.executescript("create table member(id); create table loan(member, book)")
        self.db.execute("insert into member values (1)")
        loans.borrow(self.db, 1, "Emma")

    def test_books(self):
        self.assertEqual(loans.books_of(self.db, 1), ["Emma"])

    def test_count(self):
        self.assertIsInstance(loans.count(self.db), int)

    def test_give_back(self):
        loans.give_back(self.db, 1, "Emma")
        self.assertEqual(loans.books_of(self.db, 1), [])

    def test_fine(self):
        self.assertEqual(fines.in_tokens(fines.fine(0)), 0)
        self.assertEqual(fines.fine(14), 100)
