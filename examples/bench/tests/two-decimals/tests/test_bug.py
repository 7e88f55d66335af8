import unittest

import till


class Bug(unittest.TestCase):
    def test_few_cents(self):
        self.assertEqual(till.shown(105), "1.05")
