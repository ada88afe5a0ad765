"""Finds a stage's function, and sees that it leaves whole outputs or none."""

import os
from importlib import import_module

from domainlens.stages.launch import launch
from domainlens.stages.stage import Stage

# A stage imports its own module alone, which keeps its start short and its dependencies few.
MODULES = {
    "domain_data": ("download", "split", "tokenizer", "encode"),
    "domain_init": ("init",),
    "domain_training": (
        "train_mixed",
        "train_control",
        "train_other_seed",
        "train_ceiling",
        "train_size_matched",
    ),
    "domain_analysis": ("activations", "scores", "behaviour"),
    "structure_data": ("structure_text", "structure_tags"),
    "structure_training": ("train_lm", "train_tagger"),
    "structure_analysis": ("structure_scores", "probes"),
    "tables": ("domain_tables", "structure_tables"),
    "pages": ("domains", "structure", "report"),
    "mirror": ("sync",),
}
MODULE_OF = {stage: module for module, stages in MODULES.items() for stage in stages}


def run_stage(name: str, *keys: str) -> None:
    stage = Stage(name, keys)
    module = MODULE_OF[name]
    try:
        if not launch(stage.params.launcher, module):
            getattr(import_module(f"domainlens.stages.{module}"), name)(stage, *keys)
        stage.check_unchanged()
    except BaseException:
        if os.environ.get("RANK", "0") == "0":
            stage.discard_outputs()
        raise
