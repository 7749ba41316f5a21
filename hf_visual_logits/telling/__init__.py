"""`Storyteller` and `Story`: loading, windows, sampling and retelling."""
