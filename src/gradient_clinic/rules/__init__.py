"""Judge what the probe measured. `table.py` lists the rules."""
