"""Other people's architectures, sound and with planted faults."""

import contextlib
import importlib.util
import os

import torch

os.environ["KERAS_BACKEND"] = "torch"

# PyPI's torchvision is built for CUDA, and its compiled operators do not load beside a
# CPU build of torch. No model here calls them, but the import needs two declared.
with contextlib.suppress(OSError):
    _folder = importlib.util.find_spec("torchvision").submodule_search_locations[0]
    for _file in os.listdir(_folder):
        if _file.startswith("_C."):
            torch.ops.load_library(os.path.join(_folder, _file))
for _name in ("nms", "qnms"):
    if not hasattr(torch.ops.torchvision, _name):
        torch.library.define(
            f"torchvision::{_name}",
            "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor",
        )
