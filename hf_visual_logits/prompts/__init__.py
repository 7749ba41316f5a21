"""How each kind of model is asked, and how its answer is read."""
