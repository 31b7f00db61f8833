"""A trainable copy of a model, and its folder. The model itself is only read."""

from __future__ import annotations

import copy
import importlib.util
import shutil
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import nn

from grammarc import InputError
from grammarc_runtime import storage
from grammarc_runtime.capabilities import GivesGradients
from grammarc_runtime.energy import EnergyTagger
from grammarc_runtime.seq2seq.model import LstmModel


def is_hugging_face(model: GivesGradients) -> bool:
    return hasattr(model.module, "save_pretrained")


def student_of(model: GivesGradients, rank: int) -> GivesGradients:
    """A Hugging Face model gets LoRA, or goes on with the adapter that it has. Any other is trained whole."""
    if not is_hugging_face(model):
        student = copy.deepcopy(model)
        student.module.float()
        if not trainable(student):
            student.module.requires_grad_()
        return student
    if importlib.util.find_spec("peft") is None:
        raise InputError("teaching a Hugging Face model needs peft: pip install 'grammarc[hf]'")
    student = _sharing_weights(model)
    student.module = _reopened(student.module) if hasattr(student.module, "peft_config") else _with_lora(student, rank)
    for weight in trainable(student).values():
        weight.data = weight.data.clone()
    for layer in student.module.modules():
        if narrow := [it for it in layer.parameters(recurse=False) if it.requires_grad and it.dtype != torch.float32]:
            _widen(layer, narrow[0].dtype)
    return student


def trainable(model: GivesGradients) -> dict[str, nn.Parameter]:
    return {name: weight for name, weight in model.module.named_parameters() if weight.requires_grad}


def save_student(student: GivesGradients, folder: Path) -> None:
    if isinstance(student, LstmModel | EnergyTagger):
        student.save(folder)
        return
    with storage.replacing(folder) as scratch:
        if not is_hugging_face(student):
            (scratch / storage.WEIGHTS).write_bytes(storage.as_bytes(student.module.state_dict()))
            return
        _save_adapter(student.module, scratch)
        if tokenizer := getattr(student, "tokenizer", None):
            tokenizer.save_pretrained(scratch)


def _save_adapter(adapted: Any, folder: Path) -> None:
    adapted.save_pretrained(folder, selected_adapters=[adapted.active_adapter])
    (folder / "README.md").unlink(missing_ok=True)  # an empty model card, which would replace the user's own
    for file in list(folder.glob("*/*")):  # PEFT puts an adapter with a name of its own in a subfolder
        file.replace(folder / file.name)
    shutil.copymode(folder / "adapter_config.json", folder / "adapter_model.safetensors")  # else its owner's alone


def _widen(layer: nn.Module, dtype: torch.dtype) -> None:
    """A layer that is trained whole computes in float32, since Adam's steps underflow in half precision."""
    layer.float()
    layer.register_forward_pre_hook(lambda _, inputs: tuple(it.float() if it.dtype == dtype else it for it in inputs))
    layer.register_forward_hook(lambda _, __, output: output.to(dtype))


def _sharing_weights(model: GivesGradients) -> GivesGradients:
    """A copy whose parameters are frozen views of the model's, so that a large model is in memory once."""
    copies: dict[int, Any] = {}  # deepcopy's memo
    for weight in model.module.parameters():
        is_plain = type(weight) is nn.Parameter  # quantised weights carry state of their own, and are frozen
        data = weight.clone() if weight.is_inference() else weight.detach()
        copies[id(weight)] = nn.Parameter(data, requires_grad=False) if is_plain else weight
    if tokenizer := getattr(model, "tokenizer", None):
        copies[id(tokenizer)] = tokenizer
    return copy.deepcopy(model, copies)


def _with_lora(student: GivesGradients, rank: int) -> nn.Module:
    import peft

    base: Any = student.module
    if base.name_or_path and Path(base.name_or_path).is_dir():  # so that the adapter loads from any directory
        base.name_or_path = str(Path(base.name_or_path).resolve())
    task = _task_type(student)
    heads = ["classifier", "score"] if task == "TOKEN_CLS" else None  # PEFT trains these whole
    config = peft.LoraConfig(
        r=rank, lora_alpha=2 * rank, target_modules="all-linear", exclude_modules=heads, task_type=task
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "fan_in_fan_out")  # PEFT corrects it for GPT-2's layers, and says so
        return peft.get_peft_model(base, config)


def _task_type(model: Any) -> str | None:
    """PEFT's name for the kind of model, by which its `Auto` classes load an adapter. It has none for media."""
    if model.input_field != "input":
        return None
    if not model.module.can_generate():
        return "TOKEN_CLS"
    return "SEQ_2_SEQ_LM" if model.module.config.is_encoder_decoder else "CAUSAL_LM"


def _reopened(adapted: Any) -> Any:
    """PEFT loads an adapter frozen."""
    if not hasattr(adapted, "active_peft_config") or adapted.active_peft_config.is_prompt_learning:
        raise InputError("teach can go on with a PeftModel of LoRA or its like, but not with this model's adapter")
    adapted.set_adapter(adapted.active_adapter, inference_mode=False)
    return adapted
