"""A batch with a grammar for each prompt: python examples/with_transformers.py [MODEL]"""

import sys

from transformers import AutoModelForCausalLM, AutoTokenizer

import maskwright as mw
from maskwright.integrations.transformers import GrammarProcessor, model_vocabulary

name = sys.argv[1] if len(sys.argv) > 1 else "HuggingFaceTB/SmolLM2-135M-Instruct"
model = AutoModelForCausalLM.from_pretrained(name)
tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
vocabulary = model_vocabulary(model, tokenizer)

colours = {"type": "array", "items": {"enum": ["red", "green", "blue"]}, "minItems": 2, "uniqueItems": True}
requests = {
    "List two colours as JSON.": mw.json_schema(colours, whitespace="compact"),
    "In which year did people first land on the Moon?": mw.regex(r"[0-9]{4}"),
}
chats = [[{"role": "user", "content": prompt}] for prompt in requests]
inputs = tokenizer.apply_chat_template(chats, add_generation_prompt=True, padding=True, return_tensors="pt")

processor = GrammarProcessor(list(requests.values()), vocabulary, max_tokens=32)
output = model.generate(**inputs, logits_processor=[processor], max_new_tokens=32)
for reply in output[:, inputs["input_ids"].shape[1] :]:
    print(tokenizer.decode(reply, skip_special_tokens=True))
