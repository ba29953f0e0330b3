"""The shared relation model, which encodes a passage once for all of its pairs."""
