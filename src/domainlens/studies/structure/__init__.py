"""The structure study (Saphra and Lopez, 2018)."""
