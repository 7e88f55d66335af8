import queue
import unittest

import lib


class Library(unittest.TestCase):
    def test_results(self):
        self.assertEqual([lib.add("a", "b"), lib.keep("a", "b"), lib.check(1, 1)], [1, 1, 1])
        self.assertEqual([lib.first([1]), lib.export(""), lib.export("a")], [1, 0, 1])
        self.assertEqual([lib.retry(1), lib.adder(1)["count"]], [1, 1])

    def test_account(self):
        self.assertEqual(lib.Account("ann").owner, "ann")

    def test_errors(self):
        self.assertRaises(lib.Denied, lib.check, 1, 2)
        self.assertRaises((queue.Empty, queue.Full), lib.first, [])
