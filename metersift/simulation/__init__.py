"""A seeded, simulated utility. No I/O."""
