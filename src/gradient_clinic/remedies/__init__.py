"""New starting weights: `plan.py` measures them, and `script.py` writes them as code."""
