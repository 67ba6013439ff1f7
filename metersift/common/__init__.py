"""What every package shares: errors, months, arrays and the mapper."""
