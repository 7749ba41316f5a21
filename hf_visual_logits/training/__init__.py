"""Teaching a language model to tell stories."""
