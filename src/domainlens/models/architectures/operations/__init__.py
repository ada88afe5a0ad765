"""Operations that are much cheaper than their stock forms."""
