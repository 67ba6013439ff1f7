"""The energy into each part of the network against the energy billed below it. No I/O."""
