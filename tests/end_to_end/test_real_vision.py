"""Opt-in: PROMPT_REGRESS_TEST_VISION_SERVER names a local server with a model that sees images."""

import os

import pytest

from tests.support.attachments import png

SERVER = os.environ.get("PROMPT_REGRESS_TEST_VISION_SERVER", "")
MODEL = os.environ.get("PROMPT_REGRESS_TEST_VISION_MODEL", "smolvlm")
COLOURS = {"red": (220, 0, 0), "green": (0, 170, 0), "blue": (0, 0, 220)}


@pytest.mark.skipif(not SERVER, reason="set PROMPT_REGRESS_TEST_VISION_SERVER to a local model server")
def test_a_real_model_names_the_colour_of_each_image(project):
    settings = "params = { temperature = 0, max_tokens = 30 }\nconcurrency = 1\ntimeout = 200"
    project.config(
        f'target = "t"\n[targets.t]\napi = "openai"\nbase_url = "{SERVER}/v1"\nmodel = "{MODEL}"\n{settings}'
    )
    for name, colour in COLOURS.items():
        project.write(f"golden/{name}.png", png(*colour, size=256))
    rows = "".join(
        f"{name},What colour is this image? Answer with one word.,golden/{name}.png,{name}\n" for name in COLOURS
    )
    project.write("golden/a.csv", f"id,query,attachments,expected_patterns\n{rows}").write(
        "prompts/v1.txt", "Be brief."
    )
    cases = project.cases()
    print({id: case["reply"] for id, case in cases.items()})
    assert {id: case["status"] for id, case in cases.items()} == dict.fromkeys(COLOURS, "pass")
    assert project.cases("--offline") == cases
