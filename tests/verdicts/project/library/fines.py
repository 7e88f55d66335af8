"""What a late book costs. These are plain functions, so old and new code can be compared."""

CONVERSION_RATE = 2


def fine(days):
    weeks = days // 7
    if weeks > 52:
        return 5000
    return weeks * 50


def in_tokens(cents):
    return cents * CONVERSION_RATE


def _old_fine(days):
    return days * 10
