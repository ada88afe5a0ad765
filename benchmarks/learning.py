"""The time until a masked model is as good as a table of bigram counts, on one thread.

python benchmarks/learning.py [--jobs N] [--json]      in a study whose `encode` stage has run

All set-ups train the default's larger model on the first domain's text, at the smaller data size.
Each runs ever longer budgets, over which its rate falls to zero, until one ends at or below
`count_loss`, and that run's time counts. A baseline's budgets end at ten times our time.

trainer: the stock class under transformers' Trainer, with AdamW at the best of five rates.
first_release: the first release's recipe, a BERT with AdamW and sequences that grow in length.
"""

import argparse
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from measuring import Ratios
from transformers import Trainer, TrainerCallback, TrainingArguments, default_data_collator

from domainlens.corpora.encoded.tokens import Tokens
from domainlens.models.architectures.configuration import Vocabulary, random_network, stock_config
from domainlens.models.architectures.examples import Examples
from domainlens.models.architectures.loading import from_stock
from domainlens.models.architectures.operations.allocator import keep_freed_memory
from domainlens.models.architectures.operations.devices import best_device, compute_dtype
from domainlens.models.architectures.stock import language_model_class
from domainlens.params import load_params
from domainlens.studies.domains.grid import TOKENS
from domainlens.training.language_modelling import LanguageModelling
from domainlens.training.loop import Worker, train

RATES = (3e-4, 1e-3, 2e-3, 4e-3, 8e-3)
BUDGET_STEPS = 100
TIMES_OURS = (1.5, 2, 2.5, 3, 3.5, 4, 5, 7, 10)
FIRST_RELEASE = {
    "optimizer": "adamw",
    "learning_rate": 8e-3,
    "warmup_share": 0.5,
    "decay_share": None,
    "adam_beta2": 0.98,
    "weight_decay": 0.1,
    "epochs": 10,
    "first_lengths": [4, 4, 4, 4, 8, 8],
}

Outcome = tuple[float, float]  # seconds, and the loss less count_loss


class Setting:
    def __init__(self) -> None:
        torch.set_num_threads(1)
        keep_freed_memory()
        self.study = study = load_params().studies["domains"]
        self.capacity = max(study.capacities.values(), key=lambda capacity: capacity.width)
        folder = TOKENS / next(iter(study.corpus.domains))
        self.text = Tokens.load(folder / "train.safetensors").first(min(study.data_sizes.values()))
        self.validation = Tokens.load(folder / "validation.safetensors")

    def config(self, **changes: Any) -> Any:
        shape = self.study.model.model_copy(update=changes)
        return stock_config(shape, self.capacity, Vocabulary(self.study.tokenizer.vocabulary))

    def task(self, network: Any, **changes: Any) -> LanguageModelling:
        settings = self.study.training.model_copy(update={"checkpoints": [], **changes})
        length, worker = self.study.model.max_length, Worker(best_device())
        return LanguageModelling(network, self.text, [self.validation], settings, length, 0, worker)

    def run(self, config: Any, **changes: Any) -> Outcome:
        task, start = self.task(random_network(config, 1), **changes), time.perf_counter()
        with tempfile.TemporaryDirectory() as folder:
            history = train(task, Accelerator(), Path(folder), lambda row: None)
        above = min(row["masked_loss"] - row["count_loss"] for row in history)
        return time.perf_counter() - start, above


def ours() -> Outcome:
    setting, steps = Setting(), 2 * BUDGET_STEPS
    while (found := setting.run(setting.config(), steps=steps, epochs=1))[1] > 0:
        steps += BUDGET_STEPS
    return found


def first_release(limit: float) -> Outcome:
    setting = Setting()
    config = setting.config(architecture="bert", init_scale=0.07, options={})
    step_seconds = setting.run(config, steps=200, **FIRST_RELEASE)[0] / 200
    return setting.run(config, steps=int(limit / step_seconds), **FIRST_RELEASE)


class Windows(torch.utils.data.IterableDataset):
    """Padded sequences without end, with new masks in every pass."""

    def __init__(self, setting: Setting) -> None:
        self.setting = setting

    def __iter__(self) -> Any:
        study, text, draw = self.setting.study, self.setting.text, np.random.default_rng(0)
        cut, places = Examples.cut(text, study.model.max_length), np.arange(study.model.max_length)
        real = places < cut.lengths[:, None]
        rows = np.where(real, cut.starts[:, None] + places, 0)
        while True:
            masked = cut.masked(text, study.training.mask_share, draw)
            labels = np.where(real & (masked.labels[rows] >= 0), masked.labels[rows], -100)
            ids = masked.ids[rows] * real
            for n in draw.permutation(len(rows)):
                yield {"input_ids": ids[n], "attention_mask": real[n] * 1, "labels": labels[n]}


class Clock(TrainerCallback):
    """Stops the Trainer when the budget is spent."""

    def __init__(self, limit: float) -> None:
        self.limit, self.seconds = limit, 0.0

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self.began = time.perf_counter()

    def on_step_end(self, _: Any, __: Any, control: Any, **___: Any) -> None:
        self.seconds = time.perf_counter() - self.began
        control.should_training_stop = self.seconds >= self.limit


def trainer(rate: float, limit: float) -> Outcome:
    setting = Setting()
    torch.manual_seed(1)
    config = setting.config(options=setting.study.model.options | {"sparse_prediction": True})
    model = language_model_class(False).from_config(config, attn_implementation="eager")
    training, clock = setting.study.training, Clock(limit)
    optimizer = torch.optim.AdamW(
        model.parameters(),
        rate,
        (0.9, training.adam_beta2),
        weight_decay=training.weight_decay,
        fused=True,
    )

    def factor(_: int) -> float:
        done = clock.seconds / limit
        return max(0.0, min(done / training.warmup_share, 1, (1 - done) / training.decay_share))

    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder,
            per_device_train_batch_size=training.batch_size,
            max_steps=10**7,
            bf16=compute_dtype("auto", best_device()) == torch.bfloat16,
            use_cpu=best_device().type == "cpu",
            save_strategy="no",
            logging_strategy="no",
            report_to=[],
            disable_tqdm=True,
        )
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, factor)
        run = Trainer(
            model,
            arguments,
            default_data_collator,
            Windows(setting),
            callbacks=[clock],
            optimizers=(optimizer, schedule),
        )
        run.log = lambda *_: None  # it would print into the JSON
        run.train()
    with torch.no_grad():
        sums = setting.task(from_stock(model).eval()).validate()
    (loss, count), (bar, _) = sums["masked_loss"], sums["count_loss"]
    return clock.seconds, (loss - bar) / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1, help="set-ups at a time, ours included")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    ratios, spawn = Ratios(arguments.json), multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(arguments.jobs, spawn, max_tasks_per_child=1) as pool:
        # Once for each job, so that ours is timed under the same load as the baselines.
        seconds = max(run.result()[0] for run in [pool.submit(ours) for _ in range(arguments.jobs)])
        baselines = {
            "first_release": [first_release] * arguments.jobs,
            "trainer": [partial(trainer, rate) for rate in RATES],
        }
        for baseline, set_ups in baselines.items():
            for times in TIMES_OURS:
                runs = [pool.submit(set_up, times * seconds) for set_up in set_ups]
                theirs, above = min((run.result() for run in runs), key=lambda found: found[1])
                if above <= 0:
                    break
            details = {"ours_s": seconds, "baseline_s": theirs, "reached": bool(above <= 0)}
            ratios.add(
                "time to count_loss", baseline, theirs / seconds, above=float(above), **details
            )
    ratios.finish()


if __name__ == "__main__":
    main()
