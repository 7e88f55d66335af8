import unittest

import till


class Bug(unittest.TestCase):
    def test_uneven_split(self):
        self.assertEqual(till.split(100, 3), [34, 33, 33])
