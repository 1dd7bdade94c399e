"""Reduced precision: 16-bit matrix products, with sums, norms and the scoring head left in fp32."""

import torch

from lingauge.metrics.neural.base import get_model_spec

DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}
MIN_COMPUTE_CAPABILITY = {"fp16": 7, "bf16": 8}


def select_precision(policy: str, metric: str, device: torch.device) -> str:
    """Return the reduced precision of `metric` if `policy` and `device` allow it, and otherwise fp32."""
    if policy == "fp32" or device.type != "cuda":
        return "fp32"
    reduced = get_model_spec(metric).reduced_precision
    is_supported = torch.cuda.get_device_capability(device)[0] >= MIN_COMPUTE_CAPABILITY[reduced]
    return reduced if is_supported else "fp32"


def reduce_precision(network: torch.nn.Module, precision: str, device: torch.device) -> None:
    if precision == "fp32":
        return
    for layer in network.modules():
        if isinstance(layer, torch.nn.Linear):
            layer.to(DTYPES[precision])
    # cuDNN's attention builds a kernel for each new shape, and nearly every batch here has one.
    torch.backends.cuda.enable_cudnn_sdp(False)
    network.forward = torch.autocast(device.type, DTYPES[precision])(network.forward)
