"""The terms that a preset is a list of, a file each. docs/method.md describes them in the same order."""
