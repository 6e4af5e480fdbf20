"""Loads a checkpoint with transformers, on the device and in the precision that are asked for."""

from __future__ import annotations

import logging
import os
from fnmatch import fnmatchcase
from typing import Any

import torch
import transformers
from transformers.distributed.configuration_utils import DistributedConfig

from maskwright.decoding.errors import StartError
from maskwright.masks.devices import warm_up

logger = logging.getLogger(__name__)


def choose_device(backend: str) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "metal": torch.backends.mps.is_available(), "cpu": True}
    usable = [name for name, found in present.items() if found]
    if backend == "auto":
        backend = usable[0]
    elif backend not in usable:
        raise StartError(f"--backend {backend}: torch finds no such device here; use --backend {' or '.join(usable)}")
    return local_device(torch.device("mps" if backend == "metal" else backend))


def local_device(device: torch.device) -> torch.device:
    """The GPU that a launcher has given this process by `LOCAL_RANK`, if it has. -1 is the usual way to give none."""
    local_rank = os.environ.get("LOCAL_RANK") or "-1"
    if device.type != "cuda" or local_rank == "-1":
        return device
    count = torch.cuda.device_count()
    if not local_rank.isdecimal() or int(local_rank) >= count:
        raise StartError(
            f"LOCAL_RANK is {local_rank}, but the GPUs that this process sees run from 0 to {count - 1}; "
            "start fewer processes on this machine, or widen CUDA_VISIBLE_DEVICES"
        )
    return torch.device("cuda", int(local_rank))


def choose_dtype(precision: str, device: torch.device) -> torch.dtype | str:
    """The `dtype` argument of `from_pretrained`, where "auto" means the checkpoint's own."""
    if precision == "checkpoint":
        return "auto"
    if precision != "auto":
        dtype: torch.dtype = getattr(torch, precision)
        return dtype
    if device.type == "cpu":
        return torch.float32  # Most processors emulate the 16-bit types, slowly.
    return (
        torch.float16 if device.type == "cuda" and torch.cuda.get_device_capability(device) < (8, 0) else torch.bfloat16
    )


def context_of(config: Any, asked: int | None = None) -> int:
    """The most tokens of a prompt and its reply."""
    own: int | None = getattr(config.get_text_config(decoder=True), "max_position_embeddings", None)
    if own is None or own <= 0:  # A recurrent model has no such limit.
        return asked or 32768
    if asked and asked > own:
        logger.warning("--context %d is more than the model has; using %d", asked, own)
    return min(asked or own, own)


class Checkpoint:
    """A checkpoint's configuration, checked before any weight is read. `model` is a folder or a hub id."""

    def __init__(self, model: str, backend: str = "auto", precision: str = "auto", tensor_parallel: int = 1) -> None:
        self.model, self.precision, self.tensor_parallel = model, precision, tensor_parallel
        self.device = choose_device(backend)
        try:
            self.config = transformers.AutoConfig.from_pretrained(model, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise StartError(f"{model}: {error}") from error

        self.sees = type(self.config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
        writes = self.sees or type(self.config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
        if self.config.is_encoder_decoder or not writes:
            raise StartError(f"{model}: {self.config.model_type} is not a decoder-only language model")
        self._loader: Any = transformers.AutoModelForImageTextToText if self.sees else transformers.AutoModelForCausalLM

    def load(self) -> Any:
        """The model. With several ranks, each holds its share of the weights and yields its own columns of logits."""
        device = local_device(self.device)  # A rank that the server has started has only now been given its own.
        warm_up(device)
        try:
            placement = self._sharded() if self.tensor_parallel > 1 else {"device_map": device}
            dtype = choose_dtype(self.precision, device)
            return self._loader.from_pretrained(self.model, dtype=dtype, trust_remote_code=False, **placement)
        except Exception as error:  # Each file format and quantiser has errors of its own.
            raise StartError(f"{self.model}: the weights do not load: {error}") from error

    def _sharded(self) -> dict[str, Any]:
        with torch.device("meta"):
            outline = self._loader.from_config(self.config)
        # In a vision model, it may be only the language model inside that knows its head.
        heads = [part.get_output_embeddings() for part in outline.modules() if hasattr(part, "generate")]
        name = next(name for name, module in outline.named_modules() if module in heads)
        # transformers' own plans gather the logits on every rank.
        plan = DistributedConfig(
            tp_size=self.tensor_parallel, tp_plan={name: "colwise"}, ep_size=self._expert_shares(outline)
        )
        return {"distributed_config": plan}

    def _expert_shares(self, outline: Any) -> int:
        """Among how many ranks the experts are dealt out. The plan for tensors alone leaves them whole on each."""
        counts = {
            len(weights)
            for name, weights in outline.named_parameters()
            if any(fnmatchcase(name, rule) for rule in outline.ep_plan)
        }
        if uneven := [count for count in counts if count % self.tensor_parallel]:
            logger.warning(
                "%d ranks cannot share %d experts evenly, so each holds all", self.tensor_parallel, uneven[0]
            )
        return self.tensor_parallel if counts and not uneven else 1
