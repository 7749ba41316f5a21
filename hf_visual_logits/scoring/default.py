"""The default scorer's name, apart from the loader so that `--help` can show it without torch."""

DEFAULT_SCORER = "google/siglip-base-patch16-224"
