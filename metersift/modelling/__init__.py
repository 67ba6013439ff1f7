"""From a recipe and labelled examples to a calibrated model. No I/O."""
