"""The domain study (Zhao, Ziser and Cohen, 2022)."""
