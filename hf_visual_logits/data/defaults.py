"""The default models' names, apart from their loaders so that `--help` can show them without torch."""

DEFAULT_MODEL = "bundled"  # the package's own writer: an adapter on SmolLM2-360M-Instruct
DEFAULT_SCORER = "google/siglip2-base-patch16-224"
