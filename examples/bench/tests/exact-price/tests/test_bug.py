import unittest

import till


class Bug(unittest.TestCase):
    def test_exact_price(self):
        self.assertEqual(till.parsed("4.35"), 435)
