"""Self-contained pages: storyboards and blind comparisons."""
