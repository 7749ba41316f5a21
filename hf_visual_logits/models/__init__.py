"""Language models: loading, tokens, precision, adapters and the Hub."""
