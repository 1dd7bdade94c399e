import pytest

from lingauge.engines.base import ModelSpec, Sampling
from lingauge.engines.decoding_signature import format_decoding_signature
from lingauge.storage.keys import hash_value

GREEDY, SAMPLED = Sampling(), Sampling(0.7, 0.8, 20, stop=("\n",))
STOP = "|stop:" + hash_value(["\n"])[:8]


@pytest.mark.parametrize(
    ("sampling", "extra_body", "decoding", "limits"),
    [
        (GREEDY, {}, "greedy", "1024"),
        (SAMPLED, {"reasoning_effort": "low"}, "t0.7,p0.8,k20", f"1024{STOP}"),
        (GREEDY, {"temperature": None}, "t=server,p1,k0", "1024"),
        (GREEDY, {"temperature": 1, "top_p": None, "top_k": 5}, "t1,p=server,k5", "1024"),
        (SAMPLED, {"top_k": None, "stop": None}, "t0.7,p0.8,k=server", "1024"),
        (SAMPLED, {"temperature": 0, "max_tokens": 50}, "greedy", f"50{STOP}"),
        (GREEDY, {"max_tokens": None, "stop": "\n"}, "greedy", f"server{STOP}"),
        (GREEDY, {"max_tokens": None, "max_completion_tokens": 9000}, "greedy", "9000"),
    ],
)
def test_the_signature_states_the_settings_after_extra_body(sampling, extra_body, decoding, limits):
    spec = ModelSpec("openai", base_url="http://localhost/v1", extra_body=extra_body)
    expected = f"decoding:{decoding}|family:qwen|max:{limits}|thinking:api"
    assert format_decoding_signature(spec, sampling, "qwen") == expected
