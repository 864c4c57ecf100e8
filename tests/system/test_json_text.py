import time

import pytest

from gitflow_agent.system import json_text


def test_comments_and_trailing_commas_go_and_texts_stay():
    text = '\ufeff{"a": "x,]//y/*", /* " */ "b": [1,], // /* z\n}'
    assert json_text.parse(text) == {"a": "x,]//y/*", "b": [1]}


@pytest.mark.parametrize("text", ["{} " + "/* " * 200_000, '"' + '\\"' * 200_000], ids=["comments", "quotes"])
def test_what_never_ends_is_refused_at_once(text):
    began = time.process_time()
    with pytest.raises(ValueError):
        json_text.parse(text)
    assert time.process_time() - began < 5
