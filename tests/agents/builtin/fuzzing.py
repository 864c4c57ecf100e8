from hypothesis import given, settings


def fuzz(long, *strategies):
    return lambda test: settings(max_examples=10_000 if long else 250)(given(*strategies)(test))()
