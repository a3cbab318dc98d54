"""`make bench`. Sides run in turns on one machine, and every figure is a ratio within one run."""
