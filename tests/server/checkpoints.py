"""Tiny random checkpoints of several model families, each with a template in its family's style."""

import json

import torch
import transformers

from tests.models import byte_level_tokenizer

WIDTH = 387  # Wider than the tokenizer, odd, and not cut in two on a word of the mask.
SMALL = {
    "vocab_size": WIDTH,
    "hidden_size": 32,
    "num_attention_heads": 4,
    "max_position_embeddings": 4096,
    "initializer_range": 0.2,  # Spreads the logits, so that rounding does not decide a greedy choice.
    "bos_token_id": None,
    "eos_token_id": 2,
    "pad_token_id": 0,
}
DENSE = SMALL | {"num_hidden_layers": 2, "num_key_value_heads": 2, "intermediate_size": 64}
TOWER = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}

CONTENT = (
    "{% macro content(message) %}{% if message.content is string %}{{ message.content }}{% elif message.content %}"
    "{% for part in message.content %}{{ '<image>' if part.type == 'image' else part.text }}{% endfor %}"
    "{% endif %}{% endmacro %}"
)
VALUE = "{{ value if value is string else value | tojson }}"
NEMOTRON_TEMPLATE = CONTENT + (
    "{% if tools %}<|im_start|>system\n{{ tools | map(attribute='function.name') | join(' ') }}<|im_end|>\n{% endif %}"
    "{% for message in messages %}<|im_start|>{{ message.role }}\n"
    "{% if message.role == 'assistant' %}<think></think>{% endif %}{{ content(message) }}"
    "{% for call in message.tool_calls or [] %}{{ '\n' }}<tool_call>\n<function={{ call.function.name }}>\n"
    "{% for key, value in call.function.arguments.items() %}<parameter={{ key }}>\n" + VALUE + "\n</parameter>\n"
    "{% endfor %}</function>\n</tool_call>\n{% endfor %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n"
    "{{ '<think>\n' if enable_thinking | default(true) else '<think></think>' }}{% endif %}"
)
DEEPSEEK_TEMPLATE = CONTENT + (
    "{% if tools %}{{ tools | map(attribute='function.name') | join(' ') }}{% endif %}"
    "{% for message in messages %}{% if message.role != 'assistant' %}<｜User｜>{{ content(message) }}{% else %}"
    "<｜Assistant｜></think>{{ content(message) }}"
    "{% if message.tool_calls %}{{ '\n\n' }}<｜DSML｜tool_calls>\n{% for call in message.tool_calls %}"
    '<｜DSML｜invoke name="{{ call.function.name }}">\n{% for key, value in call.function.arguments.items() %}'
    '<｜DSML｜parameter name="{{ key }}" string="{{ (value is string) | tojson }}">' + VALUE + "</｜DSML｜parameter>\n"
    "{% endfor %}</｜DSML｜invoke>\n{% endfor %}</｜DSML｜tool_calls>{% endif %}<|im_end|>{% endif %}{% endfor %}"
    "{% if add_generation_prompt %}<｜Assistant｜>{{ '<think>' if enable_thinking else '</think>' }}{% endif %}"
)
PLAIN_TEMPLATE = CONTENT + (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ content(message) }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def make_tokenizer(markers, template):
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=byte_level_tokenizer(markers),
        eos_token="<|im_end|>",
        pad_token="<|endoftext|>",
        chat_template=template,
    )


def random_model(config):
    sees = type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
    loader = transformers.AutoModelForImageTextToText if sees else transformers.AutoModelForCausalLM
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        return loader.from_config(config).eval()


def omni_config(image_token_id=WIDTH - 1):
    language = DENSE | {
        "model_type": "nemotron_h",
        "layers_block_type": ["linear_attention", "full_attention", "moe"],
        "head_dim": 8,
        "mamba_num_heads": 4,
        "mamba_head_dim": 8,
        "ssm_state_size": 8,
        "n_groups": 2,
        "chunk_size": 16,
        "n_routed_experts": 2,
        "moe_intermediate_size": 32,
        "moe_shared_expert_intermediate_size": 32,
    }
    del language["num_hidden_layers"]
    return transformers.AutoConfig.for_model(
        "nemotron_h_omni",
        text_config=language,
        vision_config=TOWER | {"model_type": "radio", "max_img_size": 256, "video_temporal_patch_size": 2},
        vision_hidden_size=16,
        projector_hidden_size=32,
        image_token_id=image_token_id,
    )


def deepseek_config():
    return transformers.DeepseekV4Config(
        **SMALL,
        num_hidden_layers=3,
        layer_types=["sliding_attention", "compressed_sparse_attention", "heavily_compressed_attention"],
        mlp_layer_types=["moe"] * 3,
        compress_rates={"compressed_sparse_attention": 4, "heavily_compressed_attention": 8},
        sliding_window=12,
        head_dim=16,
        partial_rotary_factor=0.5,
        q_lora_rank=16,
        o_groups=2,
        o_lora_rank=8,
        index_n_heads=16,  # With few heads, many keys score exactly zero, and the choice among them is arbitrary.
        index_head_dim=16,
        index_topk=3,
        n_routed_experts=4,
        num_experts_per_tok=2,
        moe_intermediate_size=16,
        hc_mult=2,
        hc_sinkhorn_iters=2,
    )


def save_omni(folder, lessons=()):
    """Laid out like NVIDIA's: the vocabulary's size is only in `llm_config`. It learns `(prompt, reply)` by heart."""
    markers = ["<think>", "</think>", "<tool_call>", "</tool_call>", "<image>", "<img>", "</img>"]
    tokenizer = make_tokenizer(markers, NEMOTRON_TEMPLATE)
    model = random_model(omni_config(tokenizer.convert_tokens_to_ids("<image>")))
    for request, reply in lessons:
        teach(
            model,
            tokenizer.apply_chat_template(**request, add_generation_prompt=True)["input_ids"],
            tokenizer.encode(reply),
        )
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    config = json.loads((folder / "config.json").read_text())
    config["llm_config"] = config.pop("text_config")
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def teach(model, prompt, reply):
    ids, wanted = torch.tensor([prompt + reply[:-1]]), torch.tensor(reply)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(300):
        logits = model(input_ids=ids, use_cache=False).logits[0, len(prompt) - 1 :]
        losses = torch.nn.functional.cross_entropy(logits, wanted, reduction="none")
        if losses.max() < 0.3:
            return
        optimizer.zero_grad()
        losses.mean().backward()
        optimizer.step()
    raise AssertionError("the model did not learn its reply")


def save_deepseek(folder):
    random_model(deepseek_config()).save_pretrained(folder)
    markers = ["<think>", "</think>", "｜DSML｜", "<｜User｜>", "<｜Assistant｜>"]
    make_tokenizer(markers, DEEPSEEK_TEMPLATE).save_pretrained(folder)
    return folder


def save_llava(folder):
    """A vision model whose processor needs only Pillow. An image is 16 tokens."""
    tokenizer = make_tokenizer(["<image>"], PLAIN_TEMPLATE)
    config = transformers.LlavaConfig(
        text_config=DENSE | {"model_type": "llama"},
        vision_config=TOWER
        | {"model_type": "clip_vision_model", "image_size": 32, "patch_size": 8, "intermediate_size": 32},
        vision_feature_layer=-1,
        image_token_id=tokenizer.convert_tokens_to_ids("<image>"),
    )
    random_model(config).save_pretrained(folder)
    transformers.LlavaProcessor(
        transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32),
        tokenizer,
        patch_size=8,
        num_additional_image_tokens=1,
        vision_feature_select_strategy="default",
        chat_template=PLAIN_TEMPLATE,
    ).save_pretrained(folder)
    return folder
