"""The hidden state that each candidate would have, from a cache of the planner's own."""
