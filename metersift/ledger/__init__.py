"""The field ledger: orders, visits, cases and payments, in SQLite or PostgreSQL."""
