"""Which crew makes each visit, on which day, and in what order. No I/O."""
