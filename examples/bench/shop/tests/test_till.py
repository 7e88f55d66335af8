import unittest

import till


class Till(unittest.TestCase):
    def test_fee(self):
        self.assertEqual(till.fee(10000), 200)

    def test_discount(self):
        self.assertEqual(till.discounted(1000, 10), 900)

    def test_even_split(self):
        self.assertEqual(till.split(900, 3), [300, 300, 300])
