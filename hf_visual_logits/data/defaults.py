"""The default models' names, apart from their loaders so that `--help` can show them without torch."""

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
DEFAULT_SCORER = "google/siglip-base-patch16-224"
