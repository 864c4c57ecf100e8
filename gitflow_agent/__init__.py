"""git automaton: enforced phases, signed approvals and a shared ledger for coding agents."""

__version__ = "0.2.0"
