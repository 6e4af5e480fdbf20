"""From the images of a request to the model's image inputs, and from a prompt's placeholders to image tokens."""

from __future__ import annotations

from typing import Any

import torch
import transformers

from maskwright.decoding.errors import StartError
from maskwright.decoding.jobs import Prompt
from maskwright.errors import RequestError
from maskwright.server.images import read_image
from maskwright.server.settings import Settings
from maskwright.vocabulary.pretrained import TOKENIZER_OPTIONS


class Vision:
    def __init__(self, settings: Settings) -> None:
        self._most_tokens = settings.vision_image_tokens
        loader: Any = transformers.AutoProcessor
        try:
            self._processor = loader.from_pretrained(settings.model, **TOKENIZER_OPTIONS)
        except (ImportError, OSError, ValueError) as error:
            reason = " ".join(str(error).split())
            advice = 'many processors need torchvision, which is in maskwright\'s "vision" extra'
            raise StartError(f"--vision: the model's image processor does not load ({advice}): {reason}") from error
        if getattr(self._processor, "image_token", None) is None:
            raise StartError(f"--vision: {settings.model} has no processor with a placeholder token for images")
        if "cross_attention_mask" in self._processor.model_input_names:
            raise StartError(f"--vision: {settings.model} reads images by cross-attention, which is not supported")
        tokenizer = self._processor.tokenizer
        self._placeholder = str(self._processor.image_token)
        self._placeholder_id = tokenizer.convert_tokens_to_ids(self._placeholder)
        self._divider, self._divider_id = tokenizer.eos_token, tokenizer.eos_token_id

    def __setstate__(self, state: dict[str, Any]) -> None:
        """It has come to a worker process, which leaves the other cores to the model."""
        torch.set_num_threads(1)
        self.__dict__ = state

    def prompt(self, ids: list[int], urls: dict[str, Any]) -> Prompt:
        """The prompt with each placeholder replaced by its image's tokens."""
        places = [place for place, token in enumerate(ids) if token == self._placeholder_id]
        if len(places) != len(urls):
            reason = f"the chat template shows {len(places)} of the {len(urls)} images; put them in user messages"
            raise RequestError(reason, "messages")

        inputs = self._process(urls)
        image_ids = inputs.pop("input_ids")
        inputs.pop("attention_mask", None)
        ends = (image_ids[0] == self._divider_id).nonzero().flatten().tolist()
        if (count := ends[-1] + 1 - len(ends)) > self._most_tokens:
            reason = f"the images take {count} tokens, and the limit is {self._most_tokens}; send fewer or smaller ones"
            raise RequestError(reason, "messages")

        def spliced(text: torch.Tensor, images: torch.Tensor) -> torch.Tensor:
            pieces, text_start, image_start = [], 0, 0
            for place, end in zip(places, ends, strict=True):
                pieces += [text[:, text_start:place], images[:, image_start:end]]
                text_start, image_start = place + 1, end + 1
            return torch.cat([*pieces, text[:, text_start:]], dim=1)

        text = torch.tensor([ids])
        token_types = {
            name: spliced(torch.zeros_like(text), inputs.pop(name))
            for name in list(inputs)
            if name.endswith("token_type_ids")
        }
        whole = spliced(text, image_ids)[0].tolist()
        return Prompt(whole, inputs, token_types, images_end=len(whole) - (len(ids) - places[-1] - 1))

    def _process(self, urls: dict[str, Any]) -> dict[str, torch.Tensor]:
        """The processor sees only placeholders, each before a divider. Given the prompt's text, it would read a
        control token's letters in a user's message as that token."""
        images = [read_image(url, place) for place, url in urls.items()]
        text = (self._placeholder + self._divider) * len(images)
        try:
            return dict(self._processor(text=[text], images=[images], add_special_tokens=False, return_tensors="pt"))
        except (ArithmeticError, RuntimeError, ValueError) as error:
            raise RequestError(f"the model's processor refuses these images: {error}", "messages") from None
