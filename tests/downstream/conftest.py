"""The downstream suite hands our files to the tools that users run, and judges what they then do.

It runs in an environment of its own, which `make test-downstream` installs.
"""

import os

# These are read when their libraries are imported, so a fixture would come too late.
os.environ.update(
    DO_NOT_TRACK="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    LANGSMITH_TRACING="false",
    TOKENIZERS_PARALLELISM="false",
    WANDB_MODE="disabled",
)
