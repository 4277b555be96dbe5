"""Run the model, and record what happens in it. Nothing here judges."""
