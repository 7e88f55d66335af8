import unittest

import till


class Bug(unittest.TestCase):
    def test_deep_discount(self):
        self.assertEqual(till.discounted(1000, 150), 0)
