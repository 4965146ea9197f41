"""The pipeline of all features. Each declares `STEPS` in the module `steps/<feature>/step.py`."""

from importlib import import_module

from fleettopics.common.features import FEATURES
from fleettopics.pipeline.runner import Pipeline

PIPELINE = Pipeline(
    step for feature in FEATURES for step in import_module(f"{__package__}.{feature}.step").STEPS
)
