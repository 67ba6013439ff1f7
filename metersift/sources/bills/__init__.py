"""What only bills and supply need: periods, units, bands, credits and export."""
