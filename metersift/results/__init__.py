"""What the visits found and brought in: by queue, by period and in a pilot. No I/O."""
