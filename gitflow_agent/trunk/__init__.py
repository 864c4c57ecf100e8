"""The gate, landing and the audit."""
