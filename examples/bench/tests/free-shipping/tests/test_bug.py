import unittest

import till


class Bug(unittest.TestCase):
    def test_threshold(self):
        self.assertEqual(till.ships_free(5000), True)
