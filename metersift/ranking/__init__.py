"""From scores to a plan: value, quotas, the random share, the reserve and pilots. No I/O."""
