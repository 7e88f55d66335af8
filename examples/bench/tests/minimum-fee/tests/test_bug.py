import unittest

import till


class Bug(unittest.TestCase):
    def test_minimum(self):
        self.assertEqual(till.fee(100), 30)
