"""JSON from llama-cpp-python: python examples/with_llama_cpp.py MODEL.gguf"""

import sys
from pathlib import Path

from llama_cpp import Llama

import maskwright as mw
from maskwright.integrations.llama_cpp import GrammarProcessor, model_vocabulary

llama = Llama(sys.argv[1], verbose=False)
grammar = mw.json_schema(Path(__file__).with_name("person.schema.json").read_text())

chat = [{"role": "user", "content": "The mathematician Ada Lovelace was born in London in 1815. Describe her in JSON."}]
with GrammarProcessor(grammar, model_vocabulary(llama), max_tokens=80) as processor:
    reply = llama.create_chat_completion(chat, logits_processor=[processor], max_tokens=80)
print(reply["choices"][0]["message"]["content"])
