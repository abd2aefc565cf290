"""The side of `transformers` in the T5 cases: the same checkpoint, tokens and full output layer."""

import json
from typing import Any

import torch
import transformers

from benchmarks.speed.cases import Case, Contender, Setup, Work
from benchmarks.speed.pytorch import batches_by_round, padded
from compozoo.data_pipelines.vocabulary import PAD

_IGNORED = -100


def _load(setup: Setup) -> tuple[dict[str, Any], Any]:
    transformers.logging.disable_progress_bar()
    task = json.loads((setup.folder / "task.json").read_text())
    model = transformers.T5ForConditionalGeneration.from_pretrained(
        task["config"]["init_from"].removeprefix("hf:")
    )
    if setup.style == "compiled":
        for block in (*model.encoder.block, *model.decoder.block):
            block.layer[-1].compile(dynamic=True)  # the feed-forward branch, whose graph has no breaks
    return task, model


def training(case: Case, setup: Setup) -> Contender:
    task, model = _load(setup)
    settings, items, batches = task["config"]["optimizer"], task["items"], batches_by_round(task, setup.style)
    optimizer = torch.optim.Adam(model.parameters(), settings["learning_rate"], fused=setup.style != "usual")
    model.train()

    def run_round(number: int) -> Work:
        tokens = 0
        for rows in batches[number]:
            source, target = (padded([items[row][side] for row in rows]) for side in ("source", "target"))
            optimizer.zero_grad()
            labels = target.masked_fill(target == PAD, _IGNORED)
            model(source, attention_mask=source != PAD, labels=labels, use_cache=False).loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), settings["clip_norm"])
            optimizer.step()
            tokens += int((source != PAD).sum() + (target != PAD).sum())
        return Work(tokens)

    return Contender(run_round, model.num_parameters())


def decoding(case: Case, setup: Setup) -> Contender:
    task, model = _load(setup)
    tokenizer = transformers.AutoTokenizer.from_pretrained(model.name_or_path)
    sources, limit = task["sources"], task["config"]["decode"]["max_length"]
    order, size = list(range(len(sources))), 32
    if setup.style != "usual":
        order, size = sorted(order, key=lambda row: len(tokenizer.encode(sources[row]))), 64

    def run_round(number: int) -> Work:
        texts: dict[int, str] = {}
        for start in range(0, len(order), size):
            rows = order[start : start + size]
            batch = tokenizer([sources[row] for row in rows], padding=True, return_tensors="pt")
            written = model.generate(**batch, max_new_tokens=limit)
            texts.update(zip(rows, tokenizer.batch_decode(written, skip_special_tokens=True), strict=True))
        outputs = [tokenizer.encode(texts[row]) for row in sorted(texts)]
        return Work(sum(map(len, outputs)), outputs=outputs)

    return Contender(run_round, model.num_parameters())
