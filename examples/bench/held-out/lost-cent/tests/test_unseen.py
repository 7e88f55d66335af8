import unittest

import till


class Unseen(unittest.TestCase):
    def test_two_left_over(self):
        self.assertEqual(till.split(11, 3), [4, 4, 3])
