import importlib.util
import json
import shutil

import jsonschema
import pytest
import transformers
from PIL import Image

from maskwright.decoding.errors import StartError
from maskwright.server import vision
from maskwright.server.events import token_sha
from maskwright.server.settings import Settings
from tests.server import checkpoints
from tests.server.awkward import IMAGES
from tests.server.bodies import NAMED, OK, SYMBOL, TOOLS, ask, data_url, image_part, picture, shaped
from tests.server.running import MESSAGES, RESPONSES, in_thread

RED, BLUE = data_url(picture("red")), data_url(picture("blue"))
HAS_TORCHVISION = importlib.util.find_spec("torchvision") is not None


@pytest.fixture(scope="module")
def llava(tmp_path_factory):
    folder = checkpoints.save_llava(tmp_path_factory.mktemp("llava"))
    with in_thread(folder, vision=True, vision_max_images=3, vision_image_tokens=40, compile_workers=1) as client:
        yield client


def look(*urls, text="Describe.", **fields):
    return ask([*map(image_part, urls), {"type": "text", "text": text}], **fields)


def assert_is_transformers_own_reply(client, **options):
    processor = transformers.AutoProcessor.from_pretrained(client.server.service.settings.model)
    texts = [{"type": "text", "text": "Which is brighter? " * 9}, {"type": "text", "text": " or "}]
    content = [texts[0], {"type": "image"}, texts[1], {"type": "image"}]
    conversation = [{"role": "user", "content": content}]
    prompt = processor.tokenizer.apply_chat_template(
        conversation, add_generation_prompt=True, tokenize=False, **options
    )
    inputs = processor(text=prompt, images=[picture("red"), picture("blue")], return_tensors="pt")
    length = inputs["input_ids"].shape[1]
    expected = client.server.model.generate(**inputs, do_sample=False, max_new_tokens=24)[0, length:].tolist()
    reply = client.whole(ask([texts[0], image_part(RED), texts[1], image_part(BLUE)]))
    assert (reply["maskwright"]["token_sha"], reply["usage"]["prompt_tokens"]) == (token_sha(expected), length)


def test_the_reply_is_transformers_own(llava):
    assert_is_transformers_own_reply(llava)
    assert llava.sha(look(RED)) != llava.sha(look(BLUE))


def test_every_protocol_carries_images(llava):
    common = {"temperature": 0, "max_tokens": 24}
    parts = [{"type": "input_image", "image_url": RED}, {"type": "input_text", "text": "Describe."}]
    source = {"type": "base64", "media_type": "image/png", "data": RED.partition(",")[2]}
    blocks = [{"type": "image", "source": source}, {"type": "text", "text": "Describe."}]
    assert llava.sha(common | {"input": [{"role": "user", "content": parts}]}, RESPONSES) == llava.sha(look(RED))
    assert llava.sha(common | {"messages": [{"role": "user", "content": blocks}]}, MESSAGES) == llava.sha(look(RED))


def test_images_beside_a_schema_or_tools(llava):
    budget = {"grammar_budget": True, "max_tokens": 90}
    message = llava.whole(look(RED, response_format=shaped(OK), **budget))["choices"][0]["message"]
    jsonschema.validate(json.loads(message["content"]), OK)
    message = llava.whole(look(RED, tools=TOOLS, tool_choice=NAMED, **budget))["choices"][0]["message"]
    jsonschema.validate(json.loads(message["tool_calls"][0]["function"]["arguments"]), SYMBOL)


def test_a_placeholder_that_a_user_types_is_text(llava):
    lengths = [llava.whole(look(RED, text=text))["usage"]["prompt_tokens"] for text in ("", "<image>")]
    assert 1 < lengths[1] - lengths[0] <= len("<image>")


def test_the_two_limits(llava):
    assert "4 images, and the limit is 3" in llava.refusal(look(*[RED] * 4))["message"]
    assert "48 tokens, and the limit is 40" in llava.refusal(look(*[RED] * 3))["message"]


def test_only_data_urls_are_read(llava, tmp_path):
    picture().save(path := tmp_path / "red.png")
    for url in (str(path), path.as_uri(), f"{llava.url}/health", None):
        error = llava.refusal(look(RED, url))
        assert error["param"] == "messages[0].content[1]" and "data URL" in error["message"]


@pytest.mark.parametrize(
    "url",
    ["data:image/png;base64,é", "data:image/png;base64,AAAA", RED[:-40], data_url(picture(), "TIFF")],
    ids=range(4),
)
def test_data_that_is_no_image(llava, url):
    assert "not a whole image" in llava.refusal(look(url))["message"]


@pytest.mark.parametrize("name", IMAGES)
def test_an_awkward_image(llava, name):
    assert IMAGES[name]().check(llava) is None


def test_a_huge_image_is_refused(llava):
    assert "pixels" in llava.refusal(look(data_url(Image.new("1", (7000, 7000)))))["message"]


@pytest.mark.skipif(not HAS_TORCHVISION, reason="Omni's image processor needs torchvision")
def test_omni_sees(omni_folder, tmp_path):
    folder = shutil.copytree(omni_folder, tmp_path / "omni")
    transformers.NemotronH_Omni_Reasoning_V3Processor(
        transformers.NemotronH_Omni_Reasoning_V3ImageProcessor(min_num_patches=16, max_num_patches=64),
        transformers.NemotronH_Omni_Reasoning_V3VideoProcessor(),
        transformers.AutoTokenizer.from_pretrained(folder),
        transformers.ParakeetFeatureExtractor(),
        chat_template=checkpoints.NEMOTRON_TEMPLATE,
    ).save_pretrained(folder)
    with in_thread(folder, vision=True, thinking=False, compile_workers=1) as client:
        assert_is_transformers_own_reply(client, enable_thinking=False)


def test_a_checkpoint_without_a_processor(omni_folder):
    with pytest.raises(StartError, match="--vision"):
        vision.Vision(Settings(str(omni_folder)))
