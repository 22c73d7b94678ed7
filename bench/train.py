"""Trains a model on random batches of varying shape under one allocator, and prints a JSON line.

Needs PyTorch, torchvision and transformers, and for keel's allocators its Python package.
Weights are random: nothing is downloaded.
"""

import argparse
import json
import os
import random
import statistics
import time
from collections.abc import Callable
from typing import Any

MODELS = ["gpt2", "bert", "resnet50", "convnext_tiny", "vit_b_16"]
ALLOCATORS = ["torch", "expandable", "slabs", "growable"]


def build(name: str, shapes: random.Random) -> tuple[Any, Callable[[], Any]]:
    """The model, and a function that gives its loss on a new batch."""
    import torch

    if name in ("gpt2", "bert"):
        import transformers as t

        causal = name == "gpt2"
        model = t.GPT2LMHeadModel(t.GPT2Config()) if causal else t.BertForMaskedLM(t.BertConfig())

        def text_loss() -> Any:
            tokens = torch.randint(30000, (shapes.randint(4, 16), shapes.randint(64, 512))).cuda()
            return model(tokens, labels=tokens).loss

        return model.cuda().train(), text_loss

    import torchvision

    model = torchvision.models.get_model(name)

    def image_loss() -> Any:
        count, side = shapes.randint(16, 64), 224 if "vit" in name else 32 * shapes.randint(5, 8)
        images = torch.randn(count, 3, side, side, device="cuda")
        return torch.nn.functional.cross_entropy(
            model(images), torch.randint(1000, (count,)).cuda()
        )

    return model.cuda().train(), image_loss


def write_trace(path: str, events: list[dict[str, Any]]) -> None:
    live: dict[int, int] = {}
    with open(path + ".tmp", "w") as file:
        for number, event in enumerate(events):
            if event["action"] == "alloc":
                live[event["addr"]] = number
                print("a", number, event["size"], file=file)
            elif event["action"] == "free_requested" and event["addr"] in live:
                print("f", live.pop(event["addr"]), file=file)
    os.replace(path + ".tmp", path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("allocator", choices=ALLOCATORS)
    parser.add_argument("--steps", type=int, default=12, help="in each of two equal passes")
    parser.add_argument("--trace", help="under PyTorch's allocators, record one for keel-bench")
    options = parser.parse_args()
    ours = options.allocator in ("slabs", "growable")

    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"  # for repeatable losses
    if options.allocator == "expandable":
        os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"
    import torch

    if ours:
        from keel import allocators

        allocators.configure(source=options.allocator)
        allocators.use_with_torch()
    elif options.trace:
        torch.cuda.memory._record_memory_history(context=None, stacks="python")
    torch.use_deterministic_algorithms(True)
    torch.manual_seed(1)
    shapes = random.Random()
    model, loss_of_batch = build(options.model, shapes)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)

    losses, seconds = [], []
    for step in range(2 * options.steps):
        shapes.seed(step % options.steps)
        started = time.perf_counter()
        loss = loss_of_batch()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        seconds.append(time.perf_counter() - started)

    if ours:
        requested, reserved = allocators.stats().requested_peak, allocators.stats().reserved_peak
    else:
        requested = torch.cuda.memory_stats()["requested_bytes.all.peak"]
        reserved = torch.cuda.max_memory_reserved()
        if options.trace:
            write_trace(options.trace, torch.cuda.memory._snapshot()["device_traces"][0])
    result = {
        "model": options.model,
        "allocator": options.allocator,
        "first_pass_step_s": statistics.mean(seconds[1 : options.steps]),
        "step_s": statistics.mean(seconds[options.steps :]),
        "requested_peak": requested,
        "reserved_peak": reserved,
        "losses": losses,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
