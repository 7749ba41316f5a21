"""The default models' names, apart from their loaders so that `--help` can show them without torch."""

DEFAULT_MODEL = "bundled"  # whichever of the next two suits the hardware
LARGE_WRITER = "bundled-large"  # an adapter on SmolLM2-1.7B-Instruct
SMALL_WRITER = "bundled-small"  # an adapter on SmolLM2-360M-Instruct
DEFAULT_SCORER = "google/siglip2-base-patch16-224"

API_KEY = "HF_VISUAL_LOGITS_API_KEY"  # the environment variable with a server's key
SERVER_TIMEOUT = 300  # seconds
