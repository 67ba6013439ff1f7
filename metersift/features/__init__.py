"""Point-in-time model inputs, and the scikit-learn transformers over them. No I/O."""
